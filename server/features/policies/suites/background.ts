// Compares what a rule generates, and what it makes of its targets, with the files that a result names.
import { isDeepStrictEqual } from "node:util";
import { titleOf, type RawObject, type Resource } from "../../../kube/object.ts";
import { diffOf } from "../../../offline/diff.ts";
import { objectsOf } from "../offline/files.ts";
import type { Judgement } from "../policy.ts";
import { readBeside } from "./documents.ts";
import { inNamespace, tidy } from "./objects.ts";
import type { Expectation } from "./schemas.ts";

export interface Difference {
  text: string;
  diff?: string[];
}

/** Undefined if the result names no file for what the judgement has. */
export async function differencesIn(
  { generatedResource, patchedResources, isGeneratingPolicy }: Expectation,
  judgement: Judgement,
  served: readonly Resource[],
  file: string,
): Promise<Difference[] | undefined> {
  if (judgement.result !== "pass") return undefined;
  if (generatedResource && !judgement.generated) return [{ text: "the rule generates nothing" }];
  const path = judgement.generated ? generatedResource : judgement.changed && patchedResources;
  if (!path) return undefined;
  const actual = judgement.generated?.map(({ object }) => object) ?? judgement.changed?.map(({ after }) => after) ?? [];
  const wanted = objectsOf(await readBeside(file, [path]));

  const titleIn = (object: RawObject) => titleOf(inNamespace(object, served));
  const pairs = wanted.map((one) => ({ one, found: actual.findLast((other) => titleIn(other) === titleIn(one)) }));
  // One file may hold the objects of several results.
  if (pairs.every(({ found }) => !found)) {
    return [{ text: `nothing in ${path} is among what it gives: ${actual.map(titleOf).join(", ") || "nothing"}` }];
  }
  return pairs.flatMap(({ one, found }) => {
    if (!found) return [];
    // Kyverno's CLI drops the annotations of what a GeneratingPolicy makes.
    const hasAnnotations = !isGeneratingPolicy || one.metadata?.annotations !== undefined;
    const [before, after] = [one, found].map((object) => comparable(inNamespace(object, served), hasAnnotations));
    if (isDeepStrictEqual(before, after)) return [];
    return { text: `${titleOf(found)} differs from ${path}:`, diff: diffOf(before ?? {}, after ?? {}) };
  });
}

/** Less the labels that mark an object as generated. */
function comparable({ metadata = {}, ...content }: RawObject, hasAnnotations: boolean): RawObject {
  const isMark = (key: string) => key.startsWith("generate.kyverno.io/") || key === "app.kubernetes.io/managed-by";
  const labels = Object.fromEntries(Object.entries(metadata.labels ?? {}).filter(([key]) => !isMark(key)));
  const annotations = hasAnnotations ? metadata.annotations : undefined;
  return tidy({ ...content, metadata: { ...metadata, labels, annotations } }) as RawObject;
}
