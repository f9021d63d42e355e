import { expect, test } from "vitest";
import { kinds } from "./kinds.ts";
import { matchesRules, matchesSelectors, NAME_LABEL } from "./matching.ts";

const ANY = { operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"] };
const POD = { operation: "CREATE", resource: kinds.Pod };
const EXEC = { operation: "CONNECT", resource: kinds.Pod, subresource: "exec" };

test.each([
  [{}, POD, true],
  [{}, EXEC, false],
  [{ resources: ["*/*"] }, EXEC, true],
  [{ resources: ["pods/*"] }, POD, true],
  [{ resources: ["*/exec"] }, EXEC, true],
  [{ resources: ["pods/exec"] }, POD, false],
  [{ resources: ["secrets"] }, POD, false],
  [{ operations: ["UPDATE"] }, POD, false],
  [{ apiGroups: ["apps"] }, POD, false],
  [{ scope: "Cluster" }, POD, false],
  [{ scope: "Cluster" }, { ...POD, resource: kinds.Namespace }, true],
])("a rule with %j, case %#", (rule, request, expected) => {
  expect(matchesRules({ rules: [{ ...ANY, ...rule }] }, request)).toBe(expected);
});

test("another version matches unless the policy is Exact", () => {
  const rules = [{ ...ANY, apiVersions: ["v2"] }];
  expect(matchesRules({ rules }, POD)).toBe(true);
  expect(matchesRules({ rules, matchPolicy: "Exact" }, POD)).toBe(false);
});

const where = (key, operator, values) => ({ matchExpressions: [{ key, operator, values }] });

test.each([
  [{ matchLabels: { env: "dev" } }, [true, false, false]],
  [where("env", "In", ["dev"]), [true, false, false]],
  [where("env", "NotIn", ["dev"]), [false, true, true]],
  [where("env", "Exists"), [true, true, false]],
  [where("env", "DoesNotExist"), [false, false, true]],
  [where("constructor", "Exists"), [false, false, false]],
  [{}, [true, true, true]],
])("%j means the same of an object, of its namespace and of a Namespace", (selector, expected) => {
  const results = (webhook, requestWith) =>
    [{ env: "dev" }, { env: "prod" }, undefined].map((labels) => matchesSelectors(webhook, requestWith(labels)));
  const labelled = (labels) => ({ object: { apiVersion: "v1", kind: "Namespace", metadata: { labels } } });
  const inNamespace = (namespaceLabels) => ({ object: { metadata: { namespace: "shop" } }, namespaceLabels });
  expect(results({ objectSelector: selector }, labelled)).toEqual(expected);
  expect(results({ namespaceSelector: selector }, labelled)).toEqual(expected);
  expect(results({ namespaceSelector: selector }, inNamespace)).toEqual(expected);
});

test("a namespace is selected by its name, and a cluster-scoped object always", () => {
  const webhook = { namespaceSelector: where(NAME_LABEL, "In", ["shop"]) };
  const takes = (namespace) => matchesSelectors(webhook, { object: { metadata: { namespace } } });
  expect(["shop", "blog", undefined].map(takes)).toEqual([true, false, true]);
});

test("an update that drops the selected label still matches", () => {
  const oldObject = { metadata: { labels: { env: "dev" } } };
  expect(matchesSelectors({ objectSelector: where("env", "Exists") }, { object: {}, oldObject })).toBe(true);
});
