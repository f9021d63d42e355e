import fc from "fast-check";
import { expect, test } from "vitest";
import { meets } from "../engine/match-conditions.ts";
import { kinds } from "../kube/kinds.ts";
import { conditionsFor } from "./conditions.ts";
import { failurePolicyIn, namespacesUnder } from "./failure-policy.ts";

test("a condition takes the namespaces that the first matching override does, however the patterns overlap", () => {
  const text = (...letters) => fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength: 3 });
  const settings = { mode: fc.constantFrom("enforce", "off"), onError: fc.constant("refuse") };
  const where = fc.record({ namespaces: fc.array(text("a", "b", "*"), { minLength: 1, maxLength: 2 }) });
  const overrides = fc.array(fc.record({ where, ...settings }), { maxLength: 12 });
  const property = fc.property(overrides, fc.record(settings), text("a", "b"), (first, own, namespace) => {
    const rule = { resource: kinds.Pod, variants: [...first, own] };
    const isTaken = meets([{ name: "in", expression: namespacesUnder("Fail", rule) }], { namespace });
    expect(isTaken).toBe(failurePolicyIn(rule, namespace) === "Fail");
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("namespaces that would nest too deep are left to the replica, and the skipIf stays", () => {
  function conditionWith(count) {
    const overrides = Array.from({ length: count }, (_, n) => ({
      where: { namespaces: [`${"a".repeat(count - n)}*`] },
      mode: n % 2 ? "enforce" : "off",
    }));
    const variants = [...overrides, { mode: "off" }].map((one) => ({ ...one, onError: "refuse", skipIf: "complies" }));
    const rule = { name: "a", resource: kinds.Pod, operations: ["CREATE"], matchConditions: [], variants };
    return conditionsFor([rule], "Fail", ["CREATE"])[0].expression;
  }
  expect(conditionWith(10)).toContain("request.namespace");
  expect(conditionWith(200)).not.toContain("request.namespace");
  expect(conditionWith(200)).toContain("complies");
});
