// Asks Kyverno's CLI about many small rules at once.
import { applyWithKyverno, numbered } from "../../../../../test/policies/kyverno-cli.ts";
import { Evaluation } from "../../../../cel/cel.ts";
import { Scope } from "../scope.ts";

export const scopeOf = (values, costBudget?) => new Scope(values, new Evaluation({ costBudget }));

export const thingOf = (spec) => ({
  apiVersion: "example.com/v1",
  kind: "Thing",
  metadata: { name: "thing", namespace: "default" },
  spec,
});

/** For each spec, Kyverno's result of each rule. */
export async function resultsOf(kyverno, rules, specs) {
  const match = { any: [{ resources: { kinds: ["Thing"] } }] };
  const policy = {
    apiVersion: "kyverno.io/v1",
    kind: "ClusterPolicy",
    metadata: { name: "cases", annotations: { "pod-policies.kyverno.io/autogen-controllers": "none" } },
    spec: { background: false, rules: rules.map((rule, index) => ({ name: `${index}`, match, ...rule })) },
  };
  const answers = await applyWithKyverno(kyverno, [policy], numbered(specs.map(thingOf)));
  return answers.map(({ results, crash = "no result" }) =>
    rules.map((_, index) => results.find(({ rule }) => rule === `${index}`) ?? { result: "crash", message: crash }),
  );
}
