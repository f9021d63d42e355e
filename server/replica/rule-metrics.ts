import { Counter, Gauge, type Registry } from "prom-client";
import type { Logger } from "../support/log.ts";
import { truncate } from "../support/text.ts";
import { SECOND } from "../support/time.ts";
import { FAULTS, type WorkerPool } from "../workers/pool.ts";

/** The rules that a replica has now. The series of one that has gone are dropped at the next scrape. */
type RuleNames = () => ReadonlySet<string>;

type ResultLabels = Record<"path" | "rule" | "mode" | "result", string>;

/** Returns what counts one review in which a rule had something to say. */
export function ruleResults(registry: Registry, ruleNames: RuleNames): (labels: ResultLabels) => void {
  const series = new Map<string, ResultLabels>();
  const counter: Counter = new Counter({
    name: "gatehouse_rule_results_total",
    help: "Reviews that a rule flagged, was excused from or failed on.",
    labelNames: ["path", "rule", "mode", "result"],
    registers: [registry],
    collect() {
      const names = ruleNames();
      for (const [key, labels] of series) {
        if (names.has(labels.rule)) continue;
        counter.remove(labels);
        series.delete(key);
      }
    },
  });
  return (labels) => {
    series.set(Object.values(labels).join(" "), labels);
    counter.inc(labels);
  };
}

/** Returns what records one call of a rule. It is summed here and copied at a scrape, since it runs on every call. */
export function ruleTimes(registry: Registry, ruleNames: RuleNames): (rule: string, ms: number) => void {
  const totals = new Map<string, { calls: number; seconds: number }>();
  const expose = (name: string, help: string, field: "calls" | "seconds") => {
    const counter: Counter = new Counter({
      name,
      help,
      labelNames: ["rule"],
      registers: [registry],
      collect() {
        counter.reset();
        const names = ruleNames();
        for (const rule of totals.keys()) if (!names.has(rule)) totals.delete(rule);
        for (const [rule, total] of totals) counter.inc({ rule }, total[field]);
      },
    });
  };
  expose("gatehouse_rule_calls_total", "Calls of a rule.", "calls");
  expose("gatehouse_rule_seconds_total", "Time that a rule took, its waits included.", "seconds");

  return (rule, ms) => {
    const total = totals.get(rule);
    if (!total) return void totals.set(rule, { calls: 1, seconds: ms / SECOND });
    total.calls++;
    total.seconds += ms / SECOND;
  };
}

/** Counts and logs what goes wrong in the modules' workers. */
export function reportWorkers(workers: WorkerPool | undefined, registry: Registry, log: Logger): void {
  const registers = [registry];
  const faults = new Counter({
    name: "gatehouse_rule_faults_total",
    help: "Times that a module's rule stalled, ran out of memory, was slow, crashed or left an error unhandled.",
    labelNames: ["rule", "cause"],
    registers,
  });
  const restarts = new Counter({ name: "gatehouse_worker_restarts_total", help: "Workers replaced.", registers });
  const isolated: Gauge = new Gauge({
    name: "gatehouse_rule_isolated",
    help: "1 for each rule that has been moved to a worker of its own.",
    labelNames: ["rule"],
    registers,
    collect: () => workers?.isolated.forEach((_, rule) => isolated.set({ rule }, 1)),
  });

  // Prometheus cannot see a series rise to its first value, so an alert would miss the first fault.
  for (const { name: rule } of workers?.rules ?? []) for (const cause of FAULTS) faults.inc({ rule, cause }, 0);
  workers?.on("incident", ({ cause, rule = "", namespace, reason, isRestart }) => {
    faults.inc({ rule, cause });
    if (isRestart) restarts.inc();
    log.error(
      { rule, cause, namespace, error: truncate(reason, 500) },
      isRestart ? "replacing a worker" : "a rule misbehaved",
    );
  });
}
