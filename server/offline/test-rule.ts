import { url as debuggerUrl } from "node:inspector";
import { createContext, runInContext } from "node:vm";
import { parseConfig } from "../config/load.ts";
import type { Config, ConfigInput, Override } from "../config/schema.ts";
import { verdictOf } from "../engine/decision.ts";
import { describeExcused } from "../engine/response.ts";
import type { Feature } from "../feature.ts";
import type { Operation, User } from "../kube/admission-review.ts";
import { isKind, type KubeObject, type RawObject } from "../kube/object.ts";
import { matchesOf } from "../rules/matches.ts";
import type { FetchStandIn, Rule, Violation } from "../rules/rule.ts";
import { checkModulesCel, fixturesOf, proveRuleSet } from "../ruleset/load.ts";
import { buildRuleSet } from "../ruleset/rule-set.ts";
import { matchesGlob } from "../support/glob.ts";
import { fieldsOf } from "../support/json.ts";
import { stalled } from "../workers/protocol.ts";
import { admit } from "./admit.ts";
import { kindsIn, place } from "./apply.ts";

/** A typed object, or any literal. */
export type TestObject = KubeObject | RawObject;

export interface RuleTest<T extends TestObject> {
  /** In the namespace `default` unless it names one. */
  object: T;
  oldObject?: TestObject;
  /** UPDATE if there is an old object, and otherwise CREATE, unless given. */
  operation?: Operation;
  subresource?: string;
  user?: User;
  /** The rule's options, as the Config would give them. */
  options?: Record<string, unknown>;
  /** Objects of the kinds that the rule looks up, and any Namespaces and RuleExceptions. */
  state?: readonly TestObject[];
  /** Stands in for `context.fetch`. */
  fetch?: FetchStandIn;
  config?: Omit<ConfigInput, "rules" | "modules">;
}

export interface RuleTestResult<T> {
  allowed: boolean;
  violations: Violation[];
  /** The violations that a RuleException in `state` excused, each with its name. */
  excused: (Violation & { exception: string })[];
  warnings: string[];
  /** After the rule, if it mutates. */
  object: T;
}

const sandbox = createContext();

export async function testRule<T extends TestObject>(
  rule: Rule,
  test: RuleTest<T>,
  features: readonly Feature[],
): Promise<RuleTestResult<T>> {
  const { subresource, fetch, user = {}, operation = test.oldObject ? "UPDATE" : "CREATE" } = test;
  const given = parseConfig({ ...test.config, rules: { [rule.name]: { ...test.options, mode: "enforce" } } }, features);
  const config = { ...given, overrides: overridesOf(rule, given) };
  const fixtures = fixturesOf(features);
  const ruleSet = buildRuleSet([], config, { rules: [withTimeBudget(rule, config.workers.timeBudget)] });
  await checkModulesCel(ruleSet);

  const placed = (object: TestObject) => place(object as RawObject, kindsIn({ ...ruleSet, features }), "default");
  const write = { operation, subresource, user, object: placed(structuredClone(test.object)) };
  if (!subresource && !matchesOf(rule).some(({ resource }) => isKind(write.object, resource))) {
    throw new Error(`rule "${rule.name}" does not match the object's apiVersion and kind, so the test proves nothing`);
  }
  await proveRuleSet({ ...ruleSet, fixtures });

  const oldObject = test.oldObject && placed(test.oldObject);
  const state = fixtures.stateOf((test.state ?? []).map(placed));
  const decision = await admit(ruleSet, { ...write, oldObject }, state, { fetch });
  const [failure] = decision.failures;
  if (failure) throw new Error(`rule "${rule.name}" failed: ${failure.reason}`);
  return {
    allowed: verdictOf(decision) === "admitted",
    violations: decision.violations.map(({ rule: _rule, mode: _mode, ...violation }) => violation),
    excused: decision.excused.map(({ rule: _rule, mode: _mode, ...violation }) => violation),
    warnings: [...decision.warnings, ...decision.excused.map(describeExcused)],
    object: decision.object as T,
  };
}

/** A test may pass a team's whole list, which names rules that are not loaded here. */
function overridesOf({ name }: Rule, { overrides }: Config): Override[] {
  return overrides
    .map((override) => ({ ...override, rules: override.rules.filter((pattern) => matchesGlob(pattern, name)) }))
    .filter(({ rules }) => rules.length > 0);
}

/** The rule is already on this thread, where only a script's timeout can end a loop. It covers all before an await. */
function withTimeBudget(rule: Rule, timeout: number): Rule {
  const guarded =
    <Result>(work: (...given: never[]) => Result) =>
    (...given: never[]): Result => {
      const call = () => work.apply(rule, given);
      // Time at a breakpoint would count.
      if (debuggerUrl()) return call();
      try {
        return runInContext("call()", Object.assign(sandbox, { call }), { timeout }) as Result;
      } catch (error) {
        throw fieldsOf(error)["code"] === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? new Error(stalled(timeout)) : error;
      }
    };
  // The rule's other mutators are not loaded here.
  if ("mutate" in rule) return { ...rule, after: [], mutate: guarded(rule["mutate"]) } as Rule;
  return { ...rule, validate: guarded(rule["validate"]) } as Rule;
}
