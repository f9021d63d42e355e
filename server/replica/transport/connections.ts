import type { Server } from "node:https";
import type { Socket } from "node:net";
import { SECOND } from "../../support/time.ts";

/** The API server picks a replica only when it dials, so connections that never end would leave new replicas idle. */
const LIFETIME = 30 * SECOND;

/** How long a caller has to hang up by itself, once it has been handed off. */
const GRACE_PERIOD = 2 * SECOND;

const REASON = "could not decide on this replica: it is closing this connection\n";
const HAND_OFF = [
  "HTTP/1.1 503 Service Unavailable",
  "retry-after: 0",
  "connection: close",
  "content-type: text/plain",
  `content-length: ${REASON.length}`,
  "",
  REASON,
].join("\r\n");

export interface Connection {
  /** After this time, on the clock of `performance.now()`, a reply also ends the connection. */
  closeAfter: number;
  busy: boolean;
}

/**
 * Ends connections without failing a call. The API server may be writing a call at the moment that we hang up on an
 * idle connection, and does not send that call again. So a connection gets a hand-off before it is asked anything:
 * a call that crosses it is sent again, and otherwise the API server just drops the connection.
 */
export class Connections {
  readonly #open = new Map<Socket, Connection>();
  readonly #arrivalTimeout: number;
  #onEmpty?: () => void;

  /** `arrivalTimeout` is how long the server waits for a call to arrive before it hangs up. */
  constructor(server: Server, arrivalTimeout: number) {
    this.#arrivalTimeout = arrivalTimeout;
    server.on("secureConnection", (socket) => {
      this.#open.set(socket, { closeAfter: performance.now() + LIFETIME, busy: false });
      // The API server keeps a connection that it dialled for a call which another then carried.
      const timer = setTimeout(() => socket.bytesWritten === 0 && this.#close(socket), arrivalTimeout - GRACE_PERIOD);
      socket.on("close", () => {
        clearTimeout(timer);
        this.#open.delete(socket);
        if (this.#open.size === 0) this.#onEmpty?.();
      });
    });
  }

  of(socket: Socket): Connection {
    return this.#open.get(socket) ?? { closeAfter: 0, busy: false };
  }

  /** Resolves once no connection is open, or at the arrival timeout. Calls in flight are answered meanwhile. */
  async closeAll(): Promise<void> {
    if (this.#open.size === 0) return;
    for (const socket of this.#open.keys()) this.#close(socket);
    let timer;
    await new Promise<void>((resolve) => (timer = setTimeout((this.#onEmpty = resolve), this.#arrivalTimeout)));
    clearTimeout(timer);
  }

  #close(socket: Socket): void {
    if (socket.writable && !this.of(socket).busy) socket.end(HAND_OFF);
  }
}

/**
 * An SNICallback, which comes before the costly part of a handshake. A caller who gave up while it waited to be
 * accepted has left its hello with a hang-up behind it, and one more turn of the event loop reads that too.
 */
export function skipAbandonedHandshake(this: Socket, _serverName: string, proceed: (error: null) => void): void {
  setImmediate(() => setImmediate(() => (this.readable ? proceed(null) : this.destroy())));
}
