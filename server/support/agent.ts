// undici is loaded with the first connection, since it would be a fifth of the start of `check`, which makes none.
import { createRequire } from "node:module";
import type { Agent, Dispatcher, ProxyAgent } from "undici";

export type Pool = Pick<Dispatcher, "request" | "close" | "destroy">;

const load = (path: string): unknown => createRequire(import.meta.url)(path);

/**
 * It has only `request`. undici's index would add fetch, WebSockets, caches and mocks, which take 6 MiB. These files
 * are not its API, so package.json names an exact version.
 */
export function newAgent(options: Agent.Options): Pool {
  const BareAgent = load("undici/lib/dispatcher/agent.js") as typeof Agent;
  const request = load("undici/lib/api/api-request.js") as Dispatcher["request"];
  return Object.assign(new BareAgent(options), { request });
}

export const newProxyAgent = (options: ProxyAgent.Options): Pool =>
  new (load("undici") as typeof import("undici")).ProxyAgent(options);
