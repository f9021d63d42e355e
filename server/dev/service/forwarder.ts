import { once } from "node:events";
import { connect, createServer } from "node:net";
import type { Socket } from "node:net";
import { LOOPBACK, reservePort } from "../ports.ts";

/**
 * Stands in for kube-proxy, and returns its port. Each new connection goes to the next of `readyPorts()`.
 *
 * Like kube-proxy, it leaves open connections alone and never tries a second backend, so it hides no failure that
 * a cluster would show.
 */
export async function startForwarder(readyPorts: () => number[], signal: AbortSignal): Promise<number> {
  const callers = new Set<Socket>();
  let turn = 0;

  const server = createServer({ noDelay: true, allowHalfOpen: true }, (caller) => {
    const ports = readyPorts();
    const port = ports[turn++ % ports.length];
    if (port === undefined) {
      caller.resetAndDestroy();
      return;
    }
    callers.add(caller);
    caller.once("close", () => callers.delete(caller));
    const backend = connect({ host: LOOPBACK, port, noDelay: true, allowHalfOpen: true });
    relay(caller, backend);
    relay(backend, caller);
  });

  const port = await reservePort(signal);
  await once(server.listen({ host: LOOPBACK, port, signal }), "listening", { signal });
  signal.addEventListener("abort", () => callers.forEach((caller) => caller.destroy()));
  return port;
}

function relay(from: Socket, to: Socket) {
  from.pipe(to);
  from.on("error", () => to.destroy());
  from.once("close", () => to.destroySoon());
}
