// The exports of the package that depend on its features.
import type { Cluster, ClusterOptions } from "../dev/cluster.ts";
import { HOSTNAME_KINDS } from "../features/hostnames/model/resources.ts";
import { kinds as builtInKinds } from "../kube/kinds.ts";
import type { RuleTest, RuleTestResult, TestObject } from "../offline/test-rule.ts";
import type { Rule } from "../rules/rule.ts";

// Brings the feature's fields of `context.config` into the package's types.
export type {} from "../features/hostnames/config.ts";

/** The kinds that rules most often match or look up. `resource` describes any other. */
export const kinds = { ...builtInKinds, ...HOSTNAME_KINDS } as const;

/** Runs one rule on one write, in enforce mode. It rejects if the rule throws, or does nothing with its own probe. */
export async function testRule<T extends TestObject>(rule: Rule, test: RuleTest<T>): Promise<RuleTestResult<T>> {
  const [{ FEATURES }, offline] = await Promise.all([import("./features.ts"), import("../offline/test-rule.ts")]);
  return offline.testRule(rule, test, FEATURES);
}

export type { Cluster, ClusterOptions };

/** Starts a private API server with Gatehouse on it, and resolves once the gate has passed. */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const [{ FEATURES }, dev] = await Promise.all([import("./features.ts"), import("../dev/cluster.ts")]);
  return dev.startCluster(options, FEATURES);
}
