// Which token a configuration's paths should have. A call that fails shows its URL to the writer, so none lasts long.
import type { Advertisement } from "../../entries/entry.ts";
import { newToken, NO_TOKEN, splitToken, withToken } from "../../entries/token.ts";
import type { Configuration, Webhook } from "../../probe/configurations.ts";
import { tokenRecordOf, tokensInPaths, type TokenRecord } from "../../probe/tokens.ts";
import { HOUR } from "../../support/time.ts";

const LIFETIME = HOUR;

export interface TokenInput {
  offers: readonly Pick<Advertisement, "takesToken">[];
  now: number;
  settleTime: number;
  /** The last time at which calls may have been failing. */
  exposedAt?: number;
}

export interface TokenPlan {
  token: string;
  record: TokenRecord | undefined;
  /** In how many milliseconds the plan will change by itself. */
  dueIn: number;
}

export function planTokens(configuration: Configuration, input: TokenInput): TokenPlan {
  const { offers, now, settleTime, exposedAt = -Infinity } = input;
  const [before, inPaths] = [tokenRecordOf(configuration), tokensInPaths(configuration)];
  const takers = offers.filter(({ takesToken }) => takesToken).length;
  if (takers === 0 && offers.length > 0) return { token: NO_TOKEN, record: undefined, dueIn: Infinity };
  // In an outage, and while releases are mixed, the paths stay as they are.
  if (takers === 0 || takers < offers.length) return { token: inPaths[0] ?? NO_TOKEN, record: before, dueIn: Infinity };

  const isGood = before && before.since >= exposedAt && now < before.since + LIFETIME;
  const { current, since, next } = isGood
    ? before
    : { current: before?.next ?? newToken(), since: now, next: newToken() };
  const former = Object.fromEntries([
    ...Object.entries(before?.former ?? {}).filter(([, until]) => until > now),
    ...inPaths.filter((token) => token !== current).map((token) => [token, now + settleTime] as const),
  ]);
  const dueAt = Math.min(since + LIFETIME, ...Object.values(former));
  return { token: current, record: { current, since, next, former }, dueIn: dueAt - now };
}

/** The same webhook, with this token in its path in place of any other. */
export function carrying(token: string, webhook: Webhook): Webhook {
  const clientConfig = structuredClone(webhook.clientConfig);
  const { service } = clientConfig;
  if (service?.path) service.path = withToken(splitToken(service.path).path, token);
  return { ...webhook, clientConfig };
}
