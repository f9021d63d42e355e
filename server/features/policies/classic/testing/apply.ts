// `kyverno apply` as the oracle for generated patterns and patches. One process takes a whole batch.
import { join } from "node:path";
import { program } from "../../../../../test/programs/programs.ts";
import { run } from "../../../../../test/run.ts";
import { folderOf } from "../../../../../test/scratch.ts";
import { Evaluation } from "../../../../cel/cel.ts";
import { yaml } from "../../testing/objects.ts";
import { Scope } from "../scope.ts";

export const KYVERNO = program("kyverno");

/** How many batches each comparison tries. */
export const BATCHES = Array.from({ length: Number(process.env.PATTERN_BATCHES ?? 1) }, (_, seed) => seed);

export const scopeOf = (object, costBudget?) =>
  new Scope({ request: { operation: "CREATE", object } }, new Evaluation({ costBudget }));

export const policyOf = (name, rules) => ({
  apiVersion: "kyverno.io/v1",
  kind: "ClusterPolicy",
  metadata: { name, annotations: { "pod-policies.kyverno.io/autogen-controllers": "none" } },
  spec: { background: false, rules },
});

export async function kyvernoApply(policies, objects, ...flags): Promise<string> {
  const dir = folderOf({ "policies.yaml": yaml(...policies), "objects.yaml": yaml(...objects) });
  const args = ["apply", join(dir, "policies.yaml"), "--resource", join(dir, "objects.yaml"), "--continue-on-fail"];
  const { code, stdout, stderr } = await run(KYVERNO, [...args, ...flags], { env: { HOME: dir }, maxBuffer: Infinity });
  if ((code !== 0 && code !== 1) || stdout.includes("Policies Skipped"))
    throw new Error(stderr + stdout.slice(0, 2000));
  return stdout;
}
