import { isDeepStrictEqual } from "node:util";
import type { Dispatcher } from "undici";
import { hideTokens } from "../entries/token.ts";
import { newAgent, newProxyAgent, type Pool } from "../support/agent.ts";
import { fieldsOf, textOf } from "../support/json.ts";
import { unlessAborted } from "../support/time.ts";
import { IDENTITY_LIFETIME } from "./credentials.ts";
import { TRUST_INTERMEDIATES, type Credentials, type Identity } from "./identity.ts";

export type Query = Record<string, string | number | boolean | undefined>;

export interface Call {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Query;
  /** Sent as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** An answer from the API server that is not a success. */
export class ApiError extends Error {
  override name = "ApiError";
  readonly status: number;
  /** Such as `AlreadyExists`, `Conflict` or `Forbidden`. */
  readonly reason: string;

  constructor(status: number, body: unknown) {
    const { message, reason } = fieldsOf(body);
    super(hideTokens(textOf(message) ?? `the API server answered ${status}: ${textOf(body)?.trim() ?? ""}`));
    this.status = status;
    this.reason = textOf(reason) ?? "";
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Whether a call ended in the network, and not in an answer or at its deadline. Node and undici give those a code. */
export function isConnectionError(error: unknown): boolean {
  return typeof fieldsOf(error)["code"] === "string";
}

export interface PoolOptions {
  /** Unlimited unless given. With one, every call reaches the same API server behind a load balancer. */
  connections?: number;
}

interface CachedIdentity {
  value: Promise<Identity>;
  /** Infinity while it is being read. */
  staleAt: number;
}

/** Pooled, authenticated connections to one API server. */
export class Transport {
  readonly #credentials: Credentials;
  readonly #server: URL;
  readonly #options: PoolOptions;
  readonly #closing = new AbortController();
  #identity?: CachedIdentity;
  #pool?: { agent: Pool; tls: Identity["tls"] };

  constructor(credentials: Credentials, options: PoolOptions = {}) {
    this.#credentials = credentials;
    this.#options = options;
    this.#server = new URL(credentials.server);
  }

  /** Sends a call. The caller must consume the body. */
  async open(call: Call): Promise<Dispatcher.ResponseData> {
    const identity = await this.identity(call.signal);
    const used = this.#identity;
    const response = await this.#send(call, identity);
    if (response.statusCode !== 401) return response;
    // The token was replaced since it was read. Nothing acted on the call, so it is safe to send again.
    await response.body.dump();
    // Calls that are refused together share one new identity.
    if (this.#identity === used) this.#identity = this.#readIdentity(true);
    return this.#send(call, await this.identity(call.signal));
  }

  /** Waits for the credentials. A plugin that outlasts the signal runs on for the next call, since it may be prompting. */
  async identity(signal?: AbortSignal): Promise<Identity> {
    if (!this.#identity || performance.now() >= this.#identity.staleAt) this.#identity = this.#readIdentity();
    const { plugin } = this.#credentials;
    if (!plugin || Number.isFinite(this.#identity.staleAt)) return this.#identity.value;
    return unlessAborted(this.#identity.value, signal).catch((error: unknown) => {
      throw signal?.aborted ? new Error(`the credential plugin ${plugin} has not answered`, { cause: error }) : error;
    });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#pool?.agent.destroy();
  }

  #send(call: Call, identity: Identity): Promise<Dispatcher.ResponseData> {
    const { method = "GET", path, query = {}, body, headers, signal } = call;
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)])).toString();
    const response = this.#agentFor(identity.tls).request({
      origin: this.#server.origin,
      path: `${this.#server.pathname.replace(/\/$/, "")}${path}${search && `?${search}`}`,
      method,
      headers: {
        accept: "application/json",
        "content-type": "application/json",
        "user-agent": "gatehouse",
        ...identity.headers,
        ...headers,
      },
      body: body === undefined ? undefined : JSON.stringify(body),
      signal,
    });
    // undici heeds the signal only once it has a connection, which in a partition it never gets.
    return unlessAborted(response, signal);
  }

  #readIdentity(refused = false): CachedIdentity {
    const value = this.#credentials.identity({ signal: this.#closing.signal, refused });
    const read: CachedIdentity = { value, staleAt: Infinity };
    value.then(
      () => (read.staleAt = performance.now() + IDENTITY_LIFETIME),
      () => (read.staleAt = -Infinity),
    );
    return read;
  }

  #agentFor(tls: Identity["tls"]): Pool {
    if (this.#pool && (this.#pool.tls === tls || isDeepStrictEqual(this.#pool.tls, tls))) return this.#pool.agent;
    this.#pool?.agent.close().catch(() => {});
    // The API server keeps idle connections for 90 s; undici's default of 4 s would mean a handshake for most calls.
    const options = { ...this.#options, keepAliveTimeout: 60_000 };
    const connect = { ...tls, ...TRUST_INTERMEDIATES };
    const proxy = this.#credentials.proxyFor?.(this.#server);
    const agent = proxy
      ? newProxyAgent({ ...options, uri: proxy.href, requestTls: connect })
      : newAgent({ ...options, connect });
    this.#pool = { tls, agent };
    return agent;
  }
}
