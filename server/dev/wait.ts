import { messageOf } from "../support/errors.ts";
import { MINUTE, pause, SECOND } from "../support/time.ts";

/** Each step of a start takes a few seconds. This leaves room for a machine that is thirty times as slow. */
export const START_TIMEOUT = 2 * MINUTE;

/** Short enough not to show in the time to start. */
const POLL_INTERVAL = 50;

/** Polls until the condition holds. A condition that throws does not hold yet. */
export async function waitUntil(what: string, holds: () => boolean | Promise<boolean>, signal?: AbortSignal) {
  const deadline = performance.now() + START_TIMEOUT;
  let detail = "";
  while (performance.now() < deadline) {
    signal?.throwIfAborted();
    try {
      if (await holds()) return;
    } catch (error) {
      detail = `: ${messageOf(error)}`;
    }
    await pause(POLL_INTERVAL, signal);
  }
  throw new Error(`gave up after ${START_TIMEOUT / SECOND} s of waiting until ${what}${detail}`);
}
