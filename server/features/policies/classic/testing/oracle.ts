// Asks Kyverno's CLI about many small rules at once. One process takes a whole batch.
import { applyWithKyverno, numbered, runApply } from "../../../../../test/policies/kyverno-cli.ts";
import { program } from "../../../../../test/programs/programs.ts";
import { Evaluation } from "../../../../cel/cel.ts";
import { Scope } from "../scope.ts";

export const KYVERNO = program("kyverno");

/** How many batches each comparison tries. */
export const BATCHES = Array.from({ length: Number(process.env.PATTERN_BATCHES ?? 1) }, (_, seed) => seed);

export const scopeOf = (values, costBudget?) => new Scope(values, new Evaluation({ costBudget }));

export const scopeOfCreate = (object, costBudget?) => scopeOf({ request: { operation: "CREATE", object } }, costBudget);

export const policyOf = (name, rules) => ({
  apiVersion: "kyverno.io/v1",
  kind: "ClusterPolicy",
  metadata: { name, annotations: { "pod-policies.kyverno.io/autogen-controllers": "none" } },
  spec: { background: false, rules },
});

export const thingOf = (spec) => ({
  apiVersion: "example.com/v1",
  kind: "Thing",
  metadata: { name: "thing", namespace: "default" },
  spec,
});

/** What Kyverno prints. It goes on past a rule that ends in an error, but must take every policy. */
export async function outputOf(policies, objects, ...switches): Promise<string> {
  const { stdout, stderr } = await runApply(KYVERNO, policies, objects, ["--continue-on-fail", ...switches]);
  if (/^panic/m.test(stderr) || stdout.includes("Policies Skipped")) throw new Error(stderr + stdout.slice(0, 2000));
  return stdout;
}

/** For each spec, Kyverno's result of each rule. */
export async function resultsOf(rules, specs) {
  const match = { any: [{ resources: { kinds: ["Thing"] } }] };
  const policy = policyOf(
    "cases",
    rules.map((rule, index) => ({ name: `${index}`, match, ...rule })),
  );
  const answers = await applyWithKyverno(KYVERNO, [policy], numbered(specs.map(thingOf)));
  return answers.map(({ results, crash = "no result" }) =>
    rules.map((_, index) => results.find(({ rule }) => rule === `${index}`) ?? { result: "crash", message: crash }),
  );
}
