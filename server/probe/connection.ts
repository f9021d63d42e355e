import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage, RequestOptions } from "node:http";
import { isIP, isIPv6 } from "node:net";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { connect, type PeerCertificate, type TLSSocket } from "node:tls";
import { messageOf } from "../support/errors.ts";
import { fieldsOf, textOf } from "../support/json.ts";
import { truncate } from "../support/text.ts";
import { SECOND, withDeadline } from "../support/time.ts";
import { ProbeError } from "./diagnosis.ts";

// On Node 24, an import reads every export, and so loads Node's own copy of undici for its WebSocket.
const { Agent, request } = process.getBuiltinModule("node:http");

/** The API server's default for a webhook call. */
const CALL_TIMEOUT = 10 * SECOND;

/** How many probes one server is sent at once, and so how many connections or port-forwards are opened to it. */
export const PER_SERVER = { concurrency: 3 };

const HEADERS = { "content-type": "application/json", accept: "application/json", "user-agent": "gatehouse-gate" };

/** One server of a webhook, and what the API server would demand of its certificate. */
export interface Target {
  host: string;
  port: number;
  serverName: string;
  /** PEM. Node's own roots unless given. */
  ca: string | undefined;
  /** Milliseconds for the whole call. */
  timeout?: number;
  /** Carries the bytes where the host cannot be dialled. */
  tunnel?: (signal: AbortSignal) => Promise<Duplex>;
  /** Where to keep the connection for the next call. Without it, each call has its own. */
  connections?: Connections;
}

interface Dialling extends RequestOptions {
  target: Target;
  deadline: AbortSignal;
}

/**
 * The connections of one round. A port-forward costs far more than a probe, so probes of one server share them.
 * None may outlive the round, because a certificate is checked only at the handshake.
 */
export class Connections extends Agent {
  override getName({ target: { host, port, serverName, ca } }: Dialling): string {
    return JSON.stringify([host, port, serverName, ca]);
  }

  override createConnection({ target, deadline }: Dialling, done: (error: Error | null, socket: Duplex) => void) {
    handshake(target, deadline).then((socket) => done(null, socket), done as (error: Error) => void);
    return undefined;
  }
}

/** The certificate that the server presents to a new connection, if it passes. Otherwise it throws a ProbeError. */
export function servedCertificate(target: Target, parent?: AbortSignal): Promise<X509Certificate> {
  return attempt(target, parent, async (signal) => {
    const socket = await handshake(target, signal);
    const { raw } = socket.getPeerCertificate();
    socket.destroy();
    return new X509Certificate(raw);
  });
}

/** Gets the path, or posts the body to it, and parses the answer. It throws a ProbeError for any failure. */
export async function exchange(target: Target, path: string, body: unknown, parent?: AbortSignal): Promise<unknown> {
  const { status, answer } = await attempt(target, parent, async (signal) => {
    const { serverName: host, port, connections: agent = new Connections() } = target;
    const method = body === undefined ? "GET" : "POST";
    const options: Dialling = { agent, host, port, method, path, headers: HEADERS, signal, target, deadline: signal };
    const call = request(options);
    call.on("error", () => {}).end(JSON.stringify(body));
    const [response] = (await once(call, "response", { signal })) as [IncomingMessage];
    return { status: response.statusCode ?? 0, answer: await text(response) };
  });

  const excerpt = truncate(answer.trim(), 200);
  if (status === 404) throw new ProbeError("not-found", `${path} answered 404`);
  if (status === 401 || status === 403) throw new ProbeError("unauthorized", `${path} answered ${status}: ${excerpt}`);
  if (status > 206) throw new ProbeError("server-error", `${path} answered ${status}: ${excerpt}`);
  try {
    return JSON.parse(answer);
  } catch {
    throw new ProbeError("malformed-reply", `${path} did not answer with JSON: "${excerpt}"`);
  }
}

/** As it stands in a URL. */
export function addressOf({ host, port }: Pick<Target, "host" | "port">): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

function attempt<T>(target: Target, parent: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>) {
  return withDeadline(target.timeout ?? CALL_TIMEOUT, parent, (signal) =>
    work(signal).catch((error: unknown) => Promise.reject(explain(signal.aborted ? signal.reason : error, target))),
  );
}

async function handshake({ host, port, serverName, ca, tunnel }: Target, signal: AbortSignal): Promise<TLSSocket> {
  const socket = connect({
    host,
    port,
    socket: await tunnel?.(signal),
    servername: isIP(serverName) ? undefined : serverName,
    ca,
    // Go trusts every certificate in a bundle, not only the self-signed ones.
    allowPartialTrustChain: true,
    rejectUnauthorized: true,
    checkServerIdentity: (_, certificate) => checkName(serverName, certificate),
  });
  // Whoever is waiting on the socket reports its errors; one that comes later has nobody to tell.
  socket.on("error", () => {});
  try {
    await once(socket, "secureConnect", { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** As Go checks it. Node would also accept the common name, which the API server does not. */
function checkName(name: string, { raw }: PeerCertificate): Error | undefined {
  const certificate = new X509Certificate(raw);
  const match = isIP(name)
    ? certificate.checkIP(name)
    : certificate.checkHost(name, { subject: "never", partialWildcards: false });
  if (match) return undefined;
  const names = certificate.subjectAltName ?? "no subject alternative name";
  return new ProbeError("wrong-name", `the certificate is for ${names}, not for ${name}`);
}

function explain(error: unknown, target: Target): ProbeError {
  if (error instanceof ProbeError) return error;
  const address = addressOf(target);
  const code = textOf(fieldsOf(error)["code"]) ?? "";
  const message = messageOf(error);
  if (code === "ECONNREFUSED") return new ProbeError("refused", `${address} refused the connection`);
  if (code === "ETIMEDOUT" || fieldsOf(error)["name"] === "TimeoutError") {
    return new ProbeError("timed-out", `${address} timed out: ${message}`);
  }
  if (/^CERT_(HAS_EXPIRED|NOT_YET_VALID)$/.test(code)) return new ProbeError("expired", `${address}: ${message}`);
  if (/SELF_SIGNED|^UNABLE_TO_|^CERT_|^INVALID_(CA|PURPOSE)$/.test(code)) {
    return new ProbeError("unknown-ca", `the CA bundle does not vouch for ${address}: ${message}`);
  }
  if (/ALERT_(CERTIFICATE_REQUIRED|BAD_CERTIFICATE)$/.test(code)) {
    return new ProbeError("unauthorized", `${address} demands a client certificate`);
  }
  if (code.startsWith("HPE_")) return new ProbeError("malformed-reply", `${address} does not speak HTTP: ${message}`);
  return new ProbeError("connection-failed", `${address}: ${message}`);
}
