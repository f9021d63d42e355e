import { awaitChange } from "../../probe/direct.ts";
import { pause, SECOND } from "../../support/time.ts";
import type { Reply } from "./survey.ts";

/** Calls `wake` once some replica's rules differ from those in its reply, unless the signal aborts first. */
export function onRuleChange(replies: readonly Reply[], wake: () => void, signal: AbortSignal): void {
  for (const { target, advertisement } of replies) {
    if (advertisement.version === undefined) continue;
    void awaitChange({ ...target, connections: undefined, timeout: Infinity }, advertisement.version, signal)
      // It may have restarted with other rules. The pause keeps one that always fails from starting a busy loop.
      .catch(() => pause(SECOND, signal))
      .then(() => signal.aborted || wake());
  }
}
