import type { Judgement } from "../../audit/protocol.ts";
import type { Heading } from "../../engine/active-rule.ts";
import { describeFailure, describeViolation } from "../../engine/response.ts";
import type { KubeObject, RawObject } from "../../kube/object.ts";
import { printable, truncate } from "../../support/text.ts";

/** As a PolicyReport has them. `skip` is a violation that an exception excuses, and `error` a rule that failed. */
export type Outcome = "fail" | "warn" | "skip" | "error";

/** One thing that a rule said of one object. */
export interface Result {
  rule: string;
  outcome: Outcome;
  message: string;
  /** Absent when the rule failed. */
  code?: string;
  mode?: string;
  exception?: string;
  properties?: Record<string, string>;
}

/** An object, and the rules that found nothing in it. */
export interface Passes {
  object: KubeObject;
  rules: readonly string[];
}

/** An object that has results. Only its type and identity are kept. */
export interface Offender {
  object: KubeObject;
  /** The first of them, violations before the rest. */
  results: Result[];
  /** How many violations it has that nothing excuses. */
  violations: number;
}

export interface NamespaceResults {
  /** It counts every result, kept or not. */
  summary: Record<Outcome | "pass", number>;
  offenders: Offender[];
  kept: number;
  passes: Passes[];
  passesKept: number;
}

const LONGEST_MESSAGE = 1000;
export const MOST_IN_NAMESPACE = 500;

/** At most about 40 MiB. Past it a namespace still keeps a few, so that none is left with nothing to act on. */
export const MOST_IN_ALL = 20_000;
export const LEAST_IN_NAMESPACE = 5;

/** Passes have room of their own, so that they crowd out no violation. One takes about 300 bytes in a report. */
export const MOST_PASSES_IN_NAMESPACE = 2000;
export const MOST_PASSES_IN_ALL = 40_000;

export const isViolation = ({ outcome }: Result): boolean => outcome === "fail" || outcome === "warn";

export function resultsOf({ findings, failures, excused = [] }: Judgement): Result[] {
  const describe = (violation: Judgement["findings"][number], prefix = "") => {
    const { rule, code, mode, properties } = violation;
    const message = truncate(prefix + describeViolation(violation), LONGEST_MESSAGE);
    const fits = properties && Buffer.byteLength(JSON.stringify(properties)) <= LONGEST_MESSAGE;
    return { rule, code, mode, message, ...(fits && { properties }) };
  };
  return [
    ...findings.map((one): Result => ({ ...describe(one), outcome: one.mode === "enforce" ? "fail" : "warn" })),
    ...failures.map((one): Result => ({ rule: one.rule, outcome: "error", message: describeFailure(one) })),
    ...excused.map(({ exception, ...one }): Result => {
      return { ...describe(one, printable(`Excused by RuleException ${exception}: `)), outcome: "skip", exception };
    }),
  ];
}

/** What an audit has found. It counts every result, and keeps only a bounded number. */
export class Results {
  /** The key is undefined for cluster-scoped objects. */
  readonly namespaces = new Map<string | undefined, NamespaceResults>();
  /** How many results there are of each rule, outcome, mode and exception. */
  readonly totals = new Map<string, { example: Result; count: number }>();
  /** By the name of a rule. */
  readonly headings = new Map<string, Heading>();
  /** By the name of a RuleException, how many objects it excused. */
  readonly excusedObjects = new Map<string, number>();
  #kept = 0;
  #passesKept = 0;

  addPasses(object: RawObject, passed: readonly string[]): void {
    if (passed.length === 0) return;
    const within = this.#within(object);
    within.summary.pass += passed.length;
    const room = Math.min(MOST_PASSES_IN_NAMESPACE - within.passesKept, MOST_PASSES_IN_ALL - this.#passesKept);
    if (room <= 0) return;
    const rules = passed.slice(0, room);
    within.passes.push({ object: identityOf(object), rules });
    within.passesKept += rules.length;
    this.#passesKept += rules.length;
  }

  add(object: RawObject, found: Result[]): void {
    if (found.length === 0) return;
    const within = this.#within(object);
    const results = found.map((result) => asScored(result, this.headings.get(result.rule)));
    for (const name of new Set(results.flatMap(({ exception }) => exception ?? []))) {
      this.excusedObjects.set(name, (this.excusedObjects.get(name) ?? 0) + 1);
    }
    for (const result of results) {
      within.summary[result.outcome]++;
      const key = JSON.stringify([result.rule, result.outcome, result.mode, result.exception]);
      this.totals.set(key, { example: result, count: (this.totals.get(key)?.count ?? 0) + 1 });
    }

    const room = (this.#kept < MOST_IN_ALL ? MOST_IN_NAMESPACE : LEAST_IN_NAMESPACE) - within.kept;
    if (room <= 0) return;
    const kept = results.slice(0, room);
    within.offenders.push({
      object: identityOf(object),
      results: kept,
      violations: results.filter(isViolation).length,
    });
    within.kept += kept.length;
    this.#kept += kept.length;
  }

  get offenders(): Offender[] {
    return [...this.namespaces.values()].flatMap(({ offenders }) => offenders);
  }

  #within({ metadata }: RawObject): NamespaceResults {
    const within = this.namespaces.get(metadata?.namespace) ?? noResults();
    this.namespaces.set(metadata?.namespace, within);
    return within;
  }
}

function identityOf({ apiVersion, kind, metadata: { name, namespace, uid } = {} }: RawObject): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace, uid } };
}

function asScored(result: Result, { scored }: Heading = {}): Result {
  return scored === undefined || !isViolation(result) ? result : { ...result, outcome: scored ? "fail" : "warn" };
}

export function noResults(): NamespaceResults {
  return {
    summary: { pass: 0, fail: 0, warn: 0, skip: 0, error: 0 },
    offenders: [],
    kept: 0,
    passes: [],
    passesKept: 0,
  };
}
