import { Counter, Gauge, type Registry } from "prom-client";
import { withoutDigest } from "../entries/paths.ts";
import { failuresOf, groupFailures, rowsOf, type Findings } from "../gate/report.ts";
import { ownScope, runRound } from "../gate/round.ts";
import { messageOf } from "../support/errors.ts";
import { pause, SECOND } from "../support/time.ts";
import type { ControllerContext, Duty } from "./duty.ts";
import { recordServiceEvent, type EventFields } from "./events.ts";

/** A round for each of Prometheus's usual scrapes, and sooner while something fails, to see it mend. */
const INTERVALS = { healthy: 30 * SECOND, failing: 5 * SECOND };

/** Twice an entry's timeout, so that the API server gives up on a replica first and says why. */
const STEP_TIMEOUT = 10 * SECOND;

/** Runs a round of the gate again and again, exports each result, and records an Event when one changes. */
export function continuousProbesDuty(context: ControllerContext, intervals = INTERVALS): Duty {
  const { client, log, registry } = context;
  const metrics = probeMetrics(registry);
  return async (signal) => {
    const announced = new Set<string>();
    try {
      while (!signal.aborted) {
        const findings = await runRound({ client, stepTimeout: STEP_TIMEOUT, signal }, ownScope(context.installation));
        if (signal.aborted) return;
        metrics.show(findings);
        await announce(context, announced, findings, signal).catch((error: unknown) => {
          if (!signal.aborted) log.warn({ error: messageOf(error) }, "could not record an Event, and will try again");
        });
        await pause(failuresOf(findings).length > 0 ? intervals.failing : intervals.healthy, signal);
      }
    } finally {
      // A follower's last results would contradict the new leader's.
      metrics.clear();
    }
  };
}

function probeMetrics(registry: Registry) {
  const registers = [registry];
  const gauge = (name: string, help: string, labelNames: string[]) => new Gauge({ name, help, labelNames, registers });
  const direct = gauge("gatehouse_probe_success", "1 if the replica answered the path's last probe.", [
    "path",
    "replica",
  ]);
  const dryRuns = gauge("gatehouse_dry_run_success", "1 if the path answered its last dry run.", [
    "path",
    "api_server",
  ]);
  const failures = gauge("gatehouse_probe_failures", "Failures in the last round of probes, by diagnosis.", ["cause"]);
  const rounds = new Counter({ name: "gatehouse_probe_rounds_total", help: "Rounds of probes finished.", registers });

  const clear = () => [direct, dryRuns, failures].forEach((metric) => metric.reset());
  function show(findings: Findings) {
    // Replicas and paths come and go, and their series go with them.
    clear();
    const cells = rowsOf(findings).flatMap(({ path, cells }) => cells.map((cell) => ({ ...cell, path })));
    // Two shared paths may differ only in their digests, and a failure of either must show.
    for (const [result, value] of Object.entries({ proved: 1, failed: 0 })) {
      for (const { path, via, target } of cells.filter((cell) => cell.result === result)) {
        (via === "direct" ? direct : dryRuns).labels(withoutDigest(path), target).set(value);
      }
    }
    for (const { cause } of failuresOf(findings)) failures.inc({ cause });
    rounds.inc();
  }
  return { show, clear };
}

/** Records how the findings differ from those announced. One that could not be recorded is still a difference. */
async function announce(
  context: ControllerContext,
  announced: Set<string>,
  findings: Findings,
  signal: AbortSignal,
): Promise<void> {
  const current = eventsFor(findings);

  async function record(fields: EventFields) {
    context.log[fields.type === "Warning" ? "warn" : "info"]({ reason: fields.reason }, fields.message);
    await recordServiceEvent(context, { ...fields, occurrence: new Date().toISOString() }, signal);
  }

  for (const key of announced) {
    if (current.has(key)) continue;
    await record({ type: "Normal", reason: "ProbeCleared", message: `No longer seen: ${key}` });
    announced.delete(key);
  }
  for (const [key, event] of current) {
    if (announced.has(key)) continue;
    await record(event);
    announced.add(key);
  }
}

/** An Event for each failure and each degraded rule, under a key that stays the same for as long as it lasts. */
function eventsFor(findings: Findings): Map<string, EventFields> {
  const events = new Map<string, EventFields>();
  for (const group of groupFailures(findings)) {
    const [{ target, cause, message, remedy }] = group;
    const entries = group.flatMap(({ entry }) => entry ?? []).join(", ");
    const key = `${target}: ${cause}${entries && ` (${entries})`}`;
    const type = cause === "rollout-unfinished" ? "Normal" : "Warning";
    events.set(key, { type, reason: "ProbeFailed", message: `${key}: ${message}. ${remedy}` });
  }
  for (const { replica, rule, reason } of findings.degraded) {
    const key = `${replica}: rule ${rule} is degraded`;
    events.set(key, { type: "Warning", reason: "RuleDegraded", message: `${key}: ${reason}` });
  }
  return events;
}
