import { expect, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { admit } from "../offline/admit.ts";
import { stateOf } from "../rules/state.ts";

const ruleSet = await loadRuleSet(parseConfig({ rules: { "pod-security": {}, "default-resources": {} } }));

async function warningsFor(changes) {
  const spec = { rules: ["pod-security"], where: { namespaces: ["shop"] }, reason: "A test", ...changes };
  const object = { apiVersion: "gatehouse.dev/v1alpha1", kind: "RuleException", metadata: { name: "one" }, spec };
  const { violations } = await admit(ruleSet, { operation: "CREATE", object, user: {} }, stateOf([]));
  return violations.map(({ code, field, remedy }) => `${code} ${field} ${remedy}`);
}

test.for([
  [{ rules: ["pod-security/host-namespace"] }, 'unknown-code spec.rules[0] Did you mean "host-namespaces"?'],
  [{ rules: ["pod-securty"] }, 'unknown-rule spec.rules[0] Did you mean "pod-security"?'],
  [{ rules: ["hostname-ownership"] }, "inexcusable spec.rules[0]"],
  [{ rules: ["default-resources"] }, "mutator spec.rules[0]"],
  [
    { where: { namespaces: ["a"], kinds: ["deployments"] } },
    'unknown-kind spec.where.kinds[0] Did you mean "Deployment"?',
  ],
  [{ where: { namespaces: ["a"], kinds: ["Pod", "Service"] } }, "unknown-kind spec.where.kinds[1]"],
  [{ where: { namespaces: ["a", "Team_B"] } }, "malformed spec.where.namespaces[1]"],
  [{ expires: "2020-01-01T00:00:00Z" }, "expired spec.expires"],
  [{ where: { names: ["web"] } }, "too-wide"],
  [{ where: { namespaces: ["shop", "*"] } }, "too-wide"],
  [{ where: { groups: ["ops", "system:authenticated"] } }, "too-wide"],
  [{ where: { groups: ["system:serviceaccounts"] } }, "too-wide"],
  [{ where: { users: ["*"] } }, "too-wide"],
  [{ where: { users: ["system:serviceaccount:*:deployer"] } }, "too-wide"],
  [{ where: { users: ["system:serviceaccount:kube-system:replicaset-controller"] } }, "too-wide"],
  [{ where: { namespaceLabels: { matchExpressions: [{ key: "env", operator: "DoesNotExist" }] } } }, "too-wide"],
])("%j is warned of", async ([changes, warning]) => {
  expect(await warningsFor(changes)).toEqual([expect.stringContaining(warning)]);
});

test.for([
  { rules: ["pod-security/host-namespaces"], expires: "2999-01-01T00:00:00Z" },
  { rules: ["service-types"], where: { namespaces: ["a"], kinds: ["Service"] } },
  { where: { namespaces: ["*"], groups: ["ops"] } },
  { where: { namespaces: ["ci-*"], kinds: ["CronJob"] } },
  { where: { users: ["*@example.com", "system:serviceaccount:ci:*"] } },
  { where: { namespaceLabels: { matchLabels: { env: "dev" } } } },
])("%j gets no warning", async (changes) => expect(await warningsFor(changes)).toEqual([]));
