import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { Server } from "node:https";
import type { AddressInfo } from "node:net";
import { finished } from "node:stream";
import fastify, { type FastifyError, type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import { MalformedReview } from "../../kube/admission-review.ts";
import { WITHOUT_SCHEMAS } from "../../support/fastify.ts";
import type { Logger } from "../../support/log.ts";
import { printable } from "../../support/text.ts";
import { SECOND } from "../../support/time.ts";
import type { Metrics } from "../metrics.ts";
import { Batch } from "./batch.ts";
import { declaredLength, parseBody, readBody, valuesIn } from "./body.ts";
import type { Load } from "./capacity.ts";
import { Connections, skipAbandonedHandshake } from "./connections.ts";
import type { Drain } from "./drain.ts";
import { HandOff } from "./hand-off.ts";
import { FEW_VALUES, Turns } from "./turns.ts";

/** The API server closes idle connections after 90 s. If we closed first, we would race a POST that is not retried. */
const KEEP_ALIVE = 120 * SECOND;

/** A review's timeout is 5 s, so a request that takes longer than this to arrive has nobody waiting for it. */
const ARRIVAL_TIMEOUT = 6 * SECOND;

/** Each costs some 50 kB. Far more than the reviews that may be in flight, so only abuse reaches it. */
const MOST_CONNECTIONS = 4096;

const ROOM_FOR_HEADERS = 1024;

const ERROR_HEADERS = { "content-type": "text/plain; charset=utf-8", connection: "close" };

/** Connections that wait to be accepted. Each costs a handshake even if its caller has left, which delays recovery. */
const BACKLOG = 128;

/** Resolves to the reply, as an object for JSON. `arrivedAt` is when the call's headers came. */
export type Answer = (body: unknown, call: FastifyRequest, arrivedAt: number, bytes?: Buffer) => Promise<unknown>;

export interface Listener {
  app: FastifyInstance<Server>;
  /** Adds a route whose calls count against the replica's load. */
  post(url: string, answer: Answer): void;
  listen(host: string, port: number): Promise<AddressInfo>;
  /** Stops listening, and lets the calls in flight end. */
  close(): Promise<void>;
}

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
      SNICallback: skipAbandonedHandshake,
    },
    keepAliveTimeout: KEEP_ALIVE,
    requestTimeout: ARRIVAL_TIMEOUT,
    return503OnClosing: false,
    forceCloseConnections: true,
    ...WITHOUT_SCHEMAS,
  });
  app.server.maxConnections = MOST_CONNECTIONS;
  // This leaves the body unread until there is room for it.
  app.addHttpMethod("POST", { hasBody: false, overrideExisting: true });

  const connections = new Connections(app.server, ARRIVAL_TIMEOUT);
  const batch = new Batch();
  const turns = new Turns();

  async function receive(call: FastifyRequest, reply: FastifyReply, answer: Answer): Promise<void> {
    const { raw } = call;
    const arrivedAt = performance.now();
    const connection = connections.of(raw.socket);
    connection.busy = true;
    drain.noteCall();
    const bytes = declaredLength(raw);
    const refusal = load.reserve(bytes);
    if (refusal) throw refusal;
    let values = 0;
    try {
      const body = await readBody(raw);
      values = valuesIn(body);
      if (values > FEW_VALUES) await turns.take(values);
      await batch.join();
      // After a flood, deciding the calls of those who gave up would only delay those who have not.
      if (!raw.socket.writable) return void reply.hijack();
      const parsed = parseBody(body, values);
      // Parsing empties a huge body.
      const json = JSON.stringify(await answer(parsed, call, arrivedAt, body.length > 0 ? body : undefined));
      const length = Buffer.byteLength(json);
      const headers = ["content-type", "application/json", "content-length", length];
      // The next call can arrive before Node has seen a long reply drain. Node then pauses its parser, is handed the
      // rest of that call by TLS all the same, and drops the connection.
      const isLong = length + ROOM_FOR_HEADERS >= raw.socket.writableHighWaterMark;
      if (isLong || drain.started || arrivedAt > connection.closeAfter) headers.push("connection", "close");
      reply.hijack().raw.writeHead(200, headers).end(json);
    } finally {
      if (values > FEW_VALUES) turns.release(values);
      load.release(bytes);
      connection.busy = false;
    }
  }

  app.setErrorHandler((error: FastifyError, call, reply) => {
    function say(status: number, text: string, headers?: OutgoingHttpHeaders): ServerResponse {
      const body = Buffer.from(`${printable(text)}\n`);
      const { raw } = reply.hijack();
      raw.writeHead(status, { ...headers, ...ERROR_HEADERS, "content-length": body.length }).write(body);
      return raw;
    }
    if (error instanceof HandOff) {
      metrics.handedOff(error.reason);
      // The API server then tries again at once, and since this connection closes, on another.
      const said = say(503, `could not decide on this replica: ${error.message}`, { "retry-after": "0" });
      // The caller has its whole answer, and can stop sending. Closing first, with a body unread, would reset the
      // connection, and the API server does not retry a reset.
      finished(call.raw.resume(), () => said.end());
    } else if (error instanceof MalformedReview) {
      say(400, `not an AdmissionReview: ${error.message}`).end();
    } else if (error.statusCode) {
      say(error.statusCode, error.message).end();
    } else {
      log.error({ error: error.message }, "could not decide");
      say(500, `could not decide: ${error.message}`).end();
    }
  });

  return {
    app,
    post: (url, answer) => void app.post(url, (call, reply) => receive(call, reply, answer)),
    async listen(host, port) {
      await app.listen({ host, port, backlog: BACKLOG });
      return app.server.address() as AddressInfo;
    },
    async close() {
      // In this order, since closing the server hangs up on idle connections with no notice.
      await connections.closeAll();
      await app.close();
    },
  };
}
