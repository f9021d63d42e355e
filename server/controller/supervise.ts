import { setMaxListeners } from "node:events";
import type { Logger } from "../support/log.ts";
import { backoff, pause, SECOND } from "../support/time.ts";
import type { Duty } from "./duty.ts";

/** Soon enough to hide a passing fault, and seldom enough that a lasting one does not flood the log. */
const FIRST_RESTART = 200;
const LONGEST_RESTART = 30 * SECOND;

/** The same duty, but one that throws is logged and started again. The result never rejects. */
export function supervise(duty: Duty, log: Logger): Duty {
  return async (term) => {
    for (let failures = 0; !term.aborted; failures++) {
      try {
        return await runOnce(duty, term);
      } catch (error) {
        if (!term.aborted) log.error({ err: error }, "duty failed and will start again");
        await pause(backoff(failures, FIRST_RESTART, LONGEST_RESTART), term);
      }
    }
  };
}

/** Each run has its own signal, so that the watches of a run that failed end with it. */
async function runOnce(duty: Duty, term: AbortSignal): Promise<void> {
  const run = new AbortController();
  const stop = () => run.abort();
  setMaxListeners(0, run.signal);
  term.addEventListener("abort", stop);
  try {
    await duty(run.signal);
  } finally {
    term.removeEventListener("abort", stop);
    stop();
  }
}
