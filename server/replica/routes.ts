import type { TLSSocket } from "node:tls";
import type { FastifyRequest } from "fastify";
import { Deadline } from "../engine/deadline.ts";
import { nonceOf } from "../entries/evidence.ts";
import { NO_TOKEN, splitToken } from "../entries/token.ts";
import { TIMEOUT_SECONDS } from "../entries/webhook-settings.ts";
import { ENVELOPE, requestOf, type AdmissionRequest } from "../kube/admission-review.ts";
import { fieldsOf, textOf } from "../support/json.ts";
import { SECOND } from "../support/time.ts";
import type { KnownTokens } from "./known-tokens.ts";
import type { Reviewer } from "./reviewer.ts";
import type { Load } from "./transport/capacity.ts";
import { HandOff } from "./transport/hand-off.ts";
import { HttpError } from "./transport/http-error.ts";
import type { Listener } from "./transport/listener.ts";

export interface RouteOptions {
  review: Reviewer;
  tokens: KnownTokens;
  load: Load;
  probeNamespace: string;
  requireClientCertificate: boolean;
}

export function addRoutes(listener: Listener, options: RouteOptions): void {
  const { review, tokens, load, requireClientCertificate } = options;

  /** For a caller whose token the cache does not have. */
  async function isApiServerAfterAll(token: string, request: AdmissionRequest): Promise<boolean> {
    // Readiness, the controller and the gate send these, and must not wait for an API server.
    if (token === NO_TOKEN && nonceOf(request) !== undefined) return false;
    if (await tokens.confirm(token)) return true;
    if (token === NO_TOKEN) return false;
    throw new HttpError(
      401,
      "the token in this path is not registered, or was replaced over certificates.settleTime ago",
    );
  }

  async function answer(url: string, body: unknown, call: FastifyRequest, arrivedAt: number, bytes?: Buffer) {
    const request = requestOf(body);
    const hasCertificate = requireClientCertificate && (call.socket as TLSSocket).authorized;
    if (requireClientCertificate && !hasCertificate && !isProbe(request, options.probeNamespace)) {
      throw new HttpError(401, "reviews need a client certificate signed by --client-ca");
    }
    const { path, token } = splitToken(url);
    const isApiServer = hasCertificate || tokens.has(token) || (await isApiServerAfterAll(token, request));
    const timeout = timeoutOf(call);
    const elapsed = performance.now() - arrivedAt;
    if (elapsed > timeout) throw new HandOff("expired", "the call's timeout passed before its body arrived");
    load.checkDelay(request.uid);

    // The API server rounds what is left up to a whole second, so up to a second of it may not exist.
    const deadline = new Deadline(Math.max(timeout - SECOND, timeout / 2) - elapsed);
    try {
      const { apiVersion, kind } = ENVELOPE;
      return { apiVersion, kind, response: await review(path, { request, deadline, bytes }, isApiServer) };
    } finally {
      deadline.release();
    }
  }

  for (const url of ["/mutate/*", "/validate/*", "/shared/*"]) {
    listener.post(url, (body, call, ...rest) => answer(call.url.replace(/\?.*/, ""), body, call, ...rest));
  }
}

/** The API server allows 1 to 30 seconds. */
function timeoutOf({ query }: FastifyRequest): number {
  const seconds = Number.parseInt(textOf(fieldsOf(query)["timeout"]) ?? "");
  return (seconds > 0 ? Math.min(seconds, 30) : TIMEOUT_SECONDS) * SECOND;
}

/** The gate and the controller have no client certificate. What they send has no effect, and is no tenant's. */
function isProbe(request: AdmissionRequest, probeNamespace: string): boolean {
  return nonceOf(request) !== undefined && (request.namespace ?? probeNamespace) === probeNamespace;
}
