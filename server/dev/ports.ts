import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";

export const LOOPBACK = "127.0.0.1";

/** Below the ports that Linux, macOS and gVisor hand out by themselves, so no outgoing connection takes one. */
const FIRST_PORT = 11_000;
const LAST_PORT = 15_999;
const ATTEMPTS = 200;

/**
 * Reserves a loopback TCP port for a child process, until `signal` aborts or this process ends.
 *
 * The reservation is a UDP socket with the same number. Other callers, in any process, see that it is taken even
 * while the child is starting or restarting, and the kernel cleans up after a crash.
 */
export async function reservePort(signal?: AbortSignal): Promise<number> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const port = randomInt(FIRST_PORT, LAST_PORT + 1);
    if (await tryReserve(port, signal)) return port;
  }
  throw new Error(`no port from ${FIRST_PORT} to ${LAST_PORT} is free on ${LOOPBACK}`);
}

async function tryReserve(port: number, signal?: AbortSignal): Promise<boolean> {
  signal?.throwIfAborted();
  const reservation = createSocket({ type: "udp4", signal }).unref();
  try {
    await once(reservation.bind(port, LOOPBACK), "listening", { signal });
    const trial = createServer().listen(port, LOOPBACK);
    await once(trial, "listening");
    await once(trial.close(), "close");
    return true;
  } catch {
    signal?.throwIfAborted();
    reservation.close();
    return false;
  }
}
