// The tokens that a webhook configuration holds. The leader writes them, and the replicas read them.
import { z } from "zod";
import { splitToken } from "../entries/token.ts";
import type { Configuration } from "./configurations.ts";

export const TOKENS_ANNOTATION = "gatehouse.dev/tokens";

const token = z.string().regex(/^[0-9a-f]{32}$/);

const recordSchema = z.object({
  current: token,
  /** When the current one was put into the paths. */
  since: z.number(),
  /** Announced ahead, so that a replica whose watch lags knows it by the time that it is used. */
  next: token,
  /** Until when each is good, for an API server that lags. */
  former: z.record(z.string(), z.number()),
});

export type TokenRecord = z.infer<typeof recordSchema>;

/** Undefined if there is none, or someone has spoilt it. */
export function tokenRecordOf({ metadata }: Configuration): TokenRecord | undefined {
  try {
    return recordSchema.parse(JSON.parse(metadata?.annotations?.[TOKENS_ANNOTATION] ?? ""));
  } catch {
    return undefined;
  }
}

/** Each different token in the registered paths, where `NO_TOKEN` is one. */
export function tokensInPaths({ webhooks = [] }: Configuration): string[] {
  const paths = webhooks.flatMap(({ clientConfig }) => clientConfig.service?.path ?? []);
  return [...new Set(paths.map((path) => splitToken(path).token))];
}

/** Those that the leader vouches for. It takes a former one out when its time is up, so no two clocks need agree. */
export function recordedTokens(configuration: Configuration): string[] {
  const record = tokenRecordOf(configuration);
  return record ? [record.current, record.next, ...Object.keys(record.former)] : [];
}
