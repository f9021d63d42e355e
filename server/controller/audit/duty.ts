import { messageOf } from "../../support/errors.ts";
import { backoff, pause, SECOND } from "../../support/time.ts";
import type { ControllerContext, Duty } from "../duty.ts";
import type { Audited } from "../exception-status.ts";
import { eventRecorder } from "./events.ts";
import { auditMetrics } from "./metrics.ts";
import { publishReports } from "./policy-reports.ts";
import { askReplicas } from "./replicas.ts";
import { sweep } from "./sweep.ts";
import { independentWrites, type FailedWrites } from "./writes.ts";

/** A new leader first catches up on its other duties, or objects that wait for those would be reported for nothing. */
const FIRST_AUDIT = 30 * SECOND;

/** Audits the cluster on a schedule, into metrics, Events and PolicyReports. */
export function auditDuty(context: ControllerContext, onAudited?: (audited: Audited) => void): Duty {
  const { client, config, installation, log, registry } = context;
  const { interval } = config.audit;
  const metrics = auditMetrics(registry);
  const recordEvents = eventRecorder(client);

  /** Whether it finished every kind that it may list. */
  async function audit(signal: AbortSignal): Promise<boolean> {
    const startedAt = Date.now();
    const customKinds = config.workloads.map(({ kind }) => kind);
    const found = await sweep(client, askReplicas(client, installation, signal), signal, customKinds);
    const { objects, results, forbidden, failed } = found;
    if (forbidden.length > 0) log.warn({ kinds: forbidden }, "not audited: let the controller list these kinds");
    for (const [kind, error] of failed) log.warn({ kind, error }, "not all of this kind was audited");
    if (failed.size === 0) onAudited?.({ startedAt, excusedObjects: results.excusedObjects });

    const failedWrites: FailedWrites = new Map();
    const write = independentWrites(failedWrites, signal);
    await publishReports(context, found, write, signal);
    await recordEvents(results.offenders, write, signal);
    for (const [kind, failure] of failedWrites) log.warn({ kind, ...failure }, "some results could not be written");
    metrics.show(found, failedWrites);
    log.info({ objects, offenders: results.offenders.length }, "audited");
    return failed.size === 0;
  }

  return async (signal) => {
    await pause(Math.min(FIRST_AUDIT, interval), signal);
    for (let failures = 0; !signal.aborted;) {
      const isComplete = await audit(signal).catch((error: unknown) => {
        if (!signal.aborted) log.warn({ error: messageOf(error) }, "the audit will start again");
        return false;
      });
      failures = isComplete ? 0 : failures + 1;
      await pause(isComplete ? interval : backoff(failures, 5 * SECOND, interval), signal);
    }
    // The next leader reports these, and a sum over both would count each twice.
    metrics.clear();
  };
}
