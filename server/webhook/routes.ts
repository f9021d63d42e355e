import type { TLSSocket } from "node:tls";
import type { FastifyRequest } from "fastify";
import { Deadline } from "../admission/deadline.ts";
import { TIMEOUT_SECONDS } from "../admission/describe.ts";
import { ENTRIES_PATH, type Advertisement } from "../admission/entry.ts";
import { nonceOf, PROBE_NAMESPACE } from "../admission/evidence.ts";
import { ENVELOPE, requestOf, type AdmissionRequest } from "../admission/review.ts";
import { SECOND } from "../support/time.ts";
import { HandOff } from "./hand-off.ts";
import type { Listener } from "./listener.ts";
import type { Load } from "./load.ts";
import type { Reviewer } from "./reviewer.ts";

export interface RouteOptions {
  advertisement: Advertisement;
  review: Reviewer;
  load: Load;
  /** Why the caches cannot be trusted, if they cannot. */
  staleness(): string | undefined;
  requireClientCertificate: boolean;
}

type Call = FastifyRequest<{ Querystring: { timeout?: unknown } }>;

export function addRoutes(app: Listener, options: RouteOptions): void {
  const { advertisement, review, load, requireClientCertificate } = options;

  async function answer(path: string, call: Call, elapsed: number) {
    const request = requestOf(call.body);
    if (requireClientCertificate && !(call.socket as TLSSocket).authorized && !isProbe(request)) {
      throw Object.assign(new Error("reviews need a client certificate signed by --client-ca"), { statusCode: 401 });
    }
    const staleness = options.staleness();
    if (staleness) throw new HandOff("stale", staleness);
    const timeout = timeoutOf(call);
    if (elapsed > timeout) throw new HandOff("expired", "the call's timeout passed before its body arrived");
    load.checkDelay(request.uid);

    // The API server rounds what is left up to a whole second, so up to a second of it may not exist.
    const deadline = new Deadline(Math.max(timeout - SECOND, timeout / 2) - elapsed);
    try {
      return { ...ENVELOPE, response: await review(path, request, deadline) };
    } finally {
      deadline.release();
    }
  }

  app.get(ENTRIES_PATH, () => advertisement);
  // With an onResponse hook, fastify starts each reply's clock when the call's headers arrive.
  app.addHook("onResponse", (_call, _reply, done) => done());
  for (const phase of ["mutate", "validate"]) {
    app.post<{ Querystring: { timeout?: unknown }; Params: { "*": string } }>(`/${phase}/*`, (call, reply) =>
      answer(`/${phase}/${call.params["*"]}`, call, reply.elapsedTime),
    );
  }
}

/** The API server allows 1 to 30 seconds. */
function timeoutOf({ query }: Call): number {
  const seconds = typeof query.timeout === "string" ? Number.parseInt(query.timeout) : 0;
  return (seconds > 0 ? Math.min(seconds, 30) : TIMEOUT_SECONDS) * SECOND;
}

/** The gate and the controller have no client certificate. What they send has no effect, and is no tenant's. */
function isProbe(request: AdmissionRequest): boolean {
  return nonceOf(request) !== undefined && (request.namespace ?? PROBE_NAMESPACE) === PROBE_NAMESPACE;
}
