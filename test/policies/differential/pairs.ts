// Judges changed objects by a suite's policies twice: as `gatehouse test` does, and with Kyverno's CLI.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { beside, readDocuments } from "../../../server/features/policies/suites/documents.ts";
import { type Outcome, outcomesOf } from "../../../server/features/policies/suites/outcomes.ts";
import { testSchema } from "../../../server/features/policies/suites/schemas.ts";
import { loadSuite } from "../../../server/features/policies/suites/suite.ts";
import type { RawObject } from "../../../server/kube/object.ts";
import { applyWithKyverno, type KyvernoAnswer, numbered } from "../kyverno-cli.ts";
import { pickerOf, variantsOf } from "./variants.ts";

export interface Pair {
  folder: string;
  /** What the changed object was made from. */
  original: RawObject;
  ours: Outcome;
  theirs: KyvernoAnswer;
}

/** Policies that reach the network, act outside admission, or do not give the same answer twice. */
const NOT_COMPARABLE =
  /^kind: \w*(Generating|Deleting|Cleanup|ImageValidating)Policy|^[ -]*(verifyImages|imageRegistry|service|generate|targets|targetMatchConstraints):|http\.|GetMetadata|is_external_url|random\(|time_now|time\.now/m;

const read = (file: string) => readFileSync(file, "utf8");

/** The folders of the suites that Kyverno's CLI passes, and whose policies can be compared. */
export async function comparableSuites(library: string): Promise<string[]> {
  const folders = [];
  for (const line of read(join(library, "passing.txt")).trim().split("\n")) {
    const file = join(library, line, "kyverno-test.yaml");
    const [{ value }] = await readDocuments(file, z.looseObject({ policies: z.array(z.string()) }));
    const isComparable = value.policies.every((path) => !NOT_COMPARABLE.test(read(beside(file, path))));
    if (isComparable && value["resources"] && !value["clusterResources"]) folders.push(line);
  }
  return folders;
}

export async function pairsOf(
  kyverno: string,
  library: string,
  folder: string,
  count: number,
  seed: string,
): Promise<Pair[]> {
  const [test] = await readDocuments(join(library, folder, "kyverno-test.yaml"), testSchema);
  const suite = await loadSuite(test);
  const policies = suite.policies.map(({ object }) => object);
  const text = JSON.stringify(policies.map(({ spec }) => spec));
  const variants = variantsOf(suite.resources, text, count, pickerOf(`${seed}/${folder}`));
  const resources = numbered(variants.map(({ changed }) => changed));

  const { variables, userinfo, context, exceptions, paramResources } = test.value;
  const named = {
    "--values-file": variables,
    "--userinfo": userinfo,
    "--context-file": context,
    "--exception": exceptions,
    "--parameter-resource": paramResources,
  };
  const flags = Object.entries(named).map(([flag, paths = []]) => [
    flag,
    [paths]
      .flat()
      .map((path) => read(beside(test.file, path)))
      .join("\n---\n"),
  ]);
  if (test.value.values) flags.push(["--values-file", JSON.stringify(test.value.values)]);

  const answers = await applyWithKyverno(
    kyverno,
    policies,
    resources,
    Object.fromEntries(flags.filter(([, content]) => content)),
  );
  const outcomes = await outcomesOf({ ...suite, resources });
  return outcomes.map((ours, index) => ({
    folder,
    original: variants[index]!.original,
    ours,
    theirs: answers[index]!,
  }));
}
