import type { Server } from "node:https";
import type { Socket } from "node:net";
import fastify, { type FastifyError, type FastifyInstance } from "fastify";
import { MalformedReview } from "../admission/review.ts";
import type { Logger } from "../support/log.ts";
import { printable } from "../support/text.ts";
import { SECOND } from "../support/time.ts";
import { BODY_LIMIT, MIB, parseBody } from "./body.ts";
import type { Drain } from "./drain.ts";
import { HAND_OFF_HEADERS, HandOff } from "./hand-off.ts";
import type { Load } from "./load.ts";
import type { Metrics } from "./metrics.ts";

/** The API server closes idle connections after 90 s. If we closed first, we would race a POST that is not retried. */
const KEEP_ALIVE = 120 * SECOND;

/** A review's timeout is 5 s, so a request that takes longer than this to arrive has nobody waiting for it. */
const ARRIVAL_TIMEOUT = 6 * SECOND;

/** The API server picks a replica only when it dials, so connections that never end would leave new replicas idle. */
const CONNECTION_LIFETIME = 30 * SECOND;

/** Each costs some 50 kB. Far more than the reviews that may be in flight, so only abuse reaches it. */
const MOST_CONNECTIONS = 4096;

export type Listener = FastifyInstance<Server>;

export interface ListenerOptions {
  load: Load;
  drain: Drain;
  metrics: Metrics;
  log: Logger;
  askForClientCertificate: boolean;
}

/** The TLS listener, with no routes yet: limits, connection handling and errors. It knows nothing of rules. */
export function createListener({ load, drain, metrics, log, askForClientCertificate }: ListenerOptions): Listener {
  const app = fastify({
    https: {
      handshakeTimeout: ARRIVAL_TIMEOUT,
      headersTimeout: ARRIVAL_TIMEOUT,
      connectionsCheckingInterval: SECOND,
      requestCert: askForClientCertificate,
      rejectUnauthorized: false,
    },
    bodyLimit: BODY_LIMIT,
    keepAliveTimeout: KEEP_ALIVE,
    requestTimeout: ARRIVAL_TIMEOUT,
    return503OnClosing: false,
  });
  app.server.maxConnections = MOST_CONNECTIONS;

  app.removeAllContentTypeParsers();
  for (const type of ["application/json", "*"]) {
    app.addContentTypeParser(type, { parseAs: "buffer" }, (_, body, done) => {
      let parsed: unknown;
      try {
        parsed = parseBody(body as Buffer);
      } catch (error) {
        return done(error as Error);
      }
      done(null, parsed);
    });
  }

  app.addHook("onRequest", ({ raw, headers }, reply, done) => {
    if (raw.method !== "POST") return done();
    drain.noteCall();
    const bytes = Number(headers["content-length"] ?? BODY_LIMIT);
    if (bytes > BODY_LIMIT) return done();
    const room = load.reserve(bytes);
    // Closing with the body unread would reset the connection, and the API server does not retry a reset.
    if (room instanceof HandOff) return void raw.on("end", () => done(room)).resume();
    reply.raw.on("close", room);
    done();
  });

  const openedAt = new WeakMap<Socket, number>();
  app.server.on("secureConnection", (socket) => openedAt.set(socket, performance.now()));
  app.addHook("onSend", ({ socket }, reply, _, done) => {
    const age = performance.now() - (openedAt.get(socket) ?? 0);
    if (drain.started || age > CONNECTION_LIFETIME) reply.header("connection", "close");
    done();
  });

  app.setErrorHandler((error: FastifyError, _, reply) => {
    const say = (status: number, text: string) =>
      reply
        .code(status)
        .type("text/plain")
        .send(`${printable(text)}\n`);
    if (error instanceof HandOff) {
      metrics.handedOff(error.reason);
      reply.headers(HAND_OFF_HEADERS);
      return say(503, `could not decide on this replica: ${error.message}`);
    }
    if (error instanceof MalformedReview) return say(400, `not an AdmissionReview: ${error.message}`);
    if (error.code === "FST_ERR_CTP_BODY_TOO_LARGE")
      return say(413, `the body is over the limit of ${BODY_LIMIT / MIB} MiB`);
    if (error.statusCode && error.statusCode < 500) return say(error.statusCode, error.message);
    log.error({ error: error.message }, "could not decide");
    return say(500, `could not decide: ${error.message}`);
  });
  return app;
}
