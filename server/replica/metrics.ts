import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import { verdictOf, type Decision, type Verdict } from "../engine/decision.ts";
import { withoutDigest } from "../entries/paths.ts";
import type { RuleViolation } from "../rules/rule.ts";
import type { CurrentRuleSet } from "../ruleset/current.ts";
import { SECOND } from "../support/time.ts";
import { ruleResults, ruleTimes } from "./rule-metrics.ts";
import { HAND_OFF_REASONS, type HandOffReason } from "./transport/hand-off.ts";

export interface Metrics {
  registry: Registry;
  reviewed(path: string, decision: Decision, ms: number): void;
  timed: (rule: string, ms: number) => void;
  handedOff(reason: HandOffReason): void;
}

export interface Readings {
  isReady(): boolean;
  cacheAge(): number;
  certificateExpiry(): number;
  inFlight(): number;
  degradedRules(): string[];
}

/** Labels hold only paths and rules of the rule set and fixed words, so no request can add a series. */
export function createMetrics(current: CurrentRuleSet, readings: Readings): Metrics {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });

  const ruleNames = () => new Set(current.value.rules.map(({ name }) => name));
  const gauge = (name: string, help: string, read: () => number) => {
    const metric: Gauge = new Gauge({ name, help, registers, collect: () => metric.set(read()) });
  };

  gauge("gatehouse_ready", "1 while this replica is ready, and 0 otherwise.", () => Number(readings.isReady()));
  gauge("gatehouse_cache_age_seconds", "Age of the oldest cache.", () => readings.cacheAge() / SECOND);
  gauge("gatehouse_reviews_in_flight", "Reviews being read or decided.", () => readings.inFlight());
  gauge(
    "gatehouse_serving_certificate_expiry_timestamp_seconds",
    "When the certificate that this replica serves expires.",
    () => readings.certificateExpiry() / SECOND,
  );
  const degraded: Gauge = new Gauge({
    name: "gatehouse_rule_degraded",
    help: "1 while a rule cannot read what it looks up or fails its probe, and 0 otherwise.",
    labelNames: ["rule"],
    registers,
    collect() {
      const names = readings.degradedRules();
      degraded.reset();
      for (const rule of ruleNames()) degraded.set({ rule }, Number(names.includes(rule)));
    },
  });
  // Counted here and copied at a scrape, since prom-client hashes the labels on every call.
  const tallies = new Map<string, Record<Verdict, number>>();
  function tallyOf(path: string) {
    const tally = tallies.get(path) ?? { admitted: 0, refused: 0, undecided: 0 };
    tallies.set(path, tally);
    return tally;
  }
  const reviews: Counter = new Counter({
    name: "gatehouse_reviews_total",
    help: "Reviews answered, probes aside.",
    labelNames: ["path", "result"],
    registers,
    collect() {
      reviews.reset();
      for (const path of current.value.paths.keys()) tallyOf(withoutDigest(path));
      for (const [path, tally] of tallies) {
        for (const [result, count] of Object.entries(tally)) reviews.inc({ path, result }, count);
      }
    },
  });
  const countResult = ruleResults(registry, ruleNames);
  const handOffs = new Counter({
    name: "gatehouse_handoffs_total",
    help: "Calls handed back for another replica.",
    labelNames: ["reason"],
    registers,
  });
  const duration = new Histogram({
    name: "gatehouse_review_duration_seconds",
    help: "Time to decide a review, once it has been read.",
    labelNames: ["path"],
    buckets: [0.0001, 0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 5],
    registers,
  });

  function countRules(path: string, violations: readonly RuleViolation[], result: string): void {
    for (const [index, { rule, mode }] of violations.entries()) {
      if (violations[index - 1]?.rule !== rule) countResult({ path, rule, mode, result });
    }
  }

  // Prometheus cannot see a series rise to its first value, so an alert would miss the first failure.
  for (const reason of HAND_OFF_REASONS) handOffs.inc({ reason }, 0);

  return {
    registry,
    handedOff: (reason) => handOffs.inc({ reason }),
    timed: ruleTimes(registry, ruleNames),
    reviewed(url, decision, ms) {
      const path = withoutDigest(url);
      tallyOf(path)[verdictOf(decision)]++;
      duration.observe({ path }, ms / SECOND);
      for (const { rule, mode } of decision.failures) countResult({ path, rule, mode, result: "failed" });
      countRules(path, decision.violations, "flagged");
      countRules(path, decision.excused, "excused");
    },
  };
}
