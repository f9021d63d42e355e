import type { Server } from "node:https";
import type { Socket } from "node:net";
import { SECOND } from "../support/time.ts";

/** The API server picks a replica only when it dials, so connections that never end would leave new replicas idle. */
const LIFETIME = 30 * SECOND;

/** How long a dismissed caller has to hang up by itself. */
const NOTICE = 2 * SECOND;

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
  retireAt: number;
  state: "unused" | "busy" | "idle";
}

/**
 * Ends connections without failing a call. The API server may be writing a call at the moment that we hang up on an
 * idle connection, and does not send that call again. So a connection gets a hand-off before it is asked anything:
 * a call that crosses it is sent again, and otherwise the API server just drops the connection.
 */
export class Connections {
  readonly #open = new Map<Socket, Connection>();
  readonly #patience: number;

  /** `patience` is how long the server waits for a call to arrive before it hangs up. */
  constructor(server: Server, patience: number) {
    this.#patience = patience;
    server.on("secureConnection", (socket) => {
      const connection: Connection = { retireAt: performance.now() + LIFETIME, state: "unused" };
      this.#open.set(socket, connection);
      // The API server keeps a connection that it dialled for a call which another then carried.
      const timer = setTimeout(() => connection.state === "unused" && socket.end(HAND_OFF), patience - NOTICE);
      socket.on("close", () => {
        clearTimeout(timer);
        this.#open.delete(socket);
      });
    });
  }

  of(socket: Socket): Connection {
    return this.#open.get(socket) ?? { retireAt: 0, state: "idle" };
  }

  /** Resolves when every connection that is open now has ended. Calls in flight are answered first. */
  async dismiss(): Promise<void> {
    const sockets = [...this.#open.keys()];
    for (const socket of sockets) if (this.of(socket).state !== "busy") socket.end(HAND_OFF);
    const cutOff = setTimeout(() => sockets.forEach((socket) => socket.destroy()), this.#patience);
    await Promise.all(sockets.map((socket) => new Promise((resolve) => socket.on("close", resolve))));
    clearTimeout(cutOff);
  }
}
