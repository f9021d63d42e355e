// The API server sends a webhook no credential by default. So the leader puts a secret into each path that it registers,
// which a tenant cannot read. Everywhere else, an entry goes by the path that the replicas advertise.
import { randomBytes } from "node:crypto";
import { formatPath, parsePath } from "./paths.ts";

/** What a path without a token counts as having. */
export const NO_TOKEN = "none";

/** Stand where a digest would, for the two forms of path that have none. */
const BUILT_IN = "built-in";
const RULE = "rule.";

const SEGMENT = /^(.+)\.token-([0-9a-f]{32})$/;

export const newToken = (): string => randomBytes(16).toString("hex");

/**
 * The path to register for an advertised one. It is always a shared path: a replica that knows nothing of tokens runs
 * all its rules on such a path, and would admit unchecked on any other that it does not have.
 */
export function withToken(path: string, token: string): string {
  const parts = parsePath(path);
  if (!parts || token === NO_TOKEN) return path;
  const label = parts.digest ?? (parts.rule ? RULE + parts.rule : BUILT_IN);
  return formatPath({ ...parts, digest: `${label}.token-${token}` });
}

/** The reverse of `withToken`. */
export function splitToken(registered: string): { path: string; token: string } {
  const parts = parsePath(registered);
  const [, label, token] = SEGMENT.exec(parts?.digest ?? "") ?? [];
  if (!parts || !label || !token) return { path: registered, token: NO_TOKEN };
  const rule = label.startsWith(RULE) ? label.slice(RULE.length) : undefined;
  const digest = rule || label === BUILT_IN ? undefined : label;
  return { path: formatPath({ ...parts, digest, rule }), token };
}

/** The API server's word that a call failed has the call's URL in it. */
export const hideTokens = (text: string): string => text.replaceAll(/\.token-[0-9a-f]{32}/g, ".token-hidden");
