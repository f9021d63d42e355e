// The package's API. Rule modules import it inside a replica, so what a replica does not need is loaded on first use.
import type { Rule } from "./admission/rule.ts";
import type { GateOptions, Report } from "./gate/gate.ts";
import type { RuleTest, RuleTestResult, TestObject } from "./offline/test-rule.ts";

export type * as k8s from "@kubernetes/client-node";
export { z } from "zod";
export { resource, type KubeObject, type RawObject, type Resource } from "./admission/object.ts";
export { defineRule, type Rule, type RuleContext, type Violation } from "./admission/rule.ts";
export { kinds } from "./modules/kinds.ts";
export type { GateOptions, Report as GateReport, RuleTest, RuleTestResult };

/** Resolves once admission provably works. At the timeout it rejects with an error that has the gate's `report`. */
export async function waitForAdmission(options?: GateOptions): Promise<Report> {
  return (await import("./gate/gate.ts")).waitForAdmission(options);
}

/** Runs one rule on one write, in enforce mode. It rejects if the rule throws, or does nothing with its own probe. */
export async function testRule<T extends TestObject>(rule: Rule, test: RuleTest<T>): Promise<RuleTestResult<T>> {
  return (await import("./offline/test-rule.ts")).testRule(rule, test);
}
