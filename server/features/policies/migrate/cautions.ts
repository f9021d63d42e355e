// What a person should know of a policy that runs.
import type { RawObject } from "../../../kube/object.ts";
import { fieldsOf, listOf, valueAt } from "../../../support/json.ts";
import type { Prepared } from "../cluster/prepare.ts";
import type { Assessment, Rights } from "./plan.ts";
import { isOpenEnded } from "./rights.ts";

export function cautionsOf(
  object: RawObject,
  policy: Prepared,
  rights: Rights,
): Pick<Assessment, "problems" | "notes"> {
  const [problems, notes] = [[] as string[], [...policy.notes]];
  const lookups = [policy, ...policy.background.map(({ background }) => background)].flatMap(({ reads }) => [
    ...reads.lookups.map(({ resource = "a computed kind" }) => resource),
    ...(reads.uses.read ? ["paths of the API"] : []),
  ]);
  if (policy.namespace && lookups.length + policy.background.length > 0) {
    const deeds = [
      ...(lookups.length > 0 ? [`looks up ${[...new Set(lookups)].join(", ")}`] : []),
      ...(policy.background.length > 0 ? ["writes or deletes objects"] : []),
    ];
    const remedy = "Review it, and grant its rights in its namespace: the values leave them out.";
    problems.push(`A tenant's policy that ${deeds.join(" and ")}. Nobody has checked that its author may. ${remedy}`);
  } else if ([...rights.lookups, ...rights.generation].some(isOpenEnded)) {
    problems.push("It reads or writes kinds that its text does not name. Add the rights for those to the values.");
  }
  if (policy.reads.uses.read) notes.push(`${policy.reads.uses.read} reads a path of the API, which may take a right.`);
  if (policy.reads.uses.imageData) {
    const secrets = "Copy each Secret that it names with no namespace from Kyverno's namespace to Gatehouse's.";
    notes.push(`It reads registries. ${secrets} List a private one under signatures.registries.`);
  }
  if (rights.audits.some(isOpenEnded)) notes.push("Audits cover those of its kinds that are under rights.audits.");

  for (const { field, isGuarded } of insertionsIn(object)) {
    const cause = `${field} inserts into a list, and while both engines run it is applied twice.`;
    if (isGuarded) notes.push(`${cause} Make sure that its conditions stop the second time.`);
    else problems.push(`${cause} Add a condition that the item is missing.`);
  }
  if (policy.background.some(({ background }) => background.does === "generate" && background.synchronize)) {
    notes.push("Do not delete it while an engine runs: what it generated may go with it.");
  }
  return { problems, notes };
}

/** A JSON Patch's path that ends in `-` or an index, which may be computed. */
const INTO_LIST = /path\W*:[^\n,]*\/(-|\d+|\{\{[^{}]*Index\d*\s*\}\})(?![\w/.-])/;

const inserts = (patch: unknown) =>
  String(patch)
    .split(/JSONPatch\s*\{|^\s*- (?=op|path)|\},\s*\{/m)
    .some((operation) => /op\W*:\W*add\b/.test(operation) && INTO_LIST.test(operation));

/** From the text: unlike a merge, such a patch changes an object again each time. */
function insertionsIn({ spec }: RawObject): { field: string; isGuarded: boolean }[] {
  const classic = listOf(valueAt(spec, ["rules"])).flatMap((rule, index) => {
    const mutate = fieldsOf(valueAt(rule, ["mutate"]));
    const bodies = [mutate, ...listOf(mutate["foreach"]).map(fieldsOf)].filter((one) =>
      inserts(one["patchesJson6902"]),
    );
    const isGuarded = Boolean(fieldsOf(rule)["preconditions"]) || bodies.every((one) => one["preconditions"]);
    return bodies.length > 0 ? { field: `spec.rules[${index}].mutate`, isGuarded } : [];
  });
  const inCel = listOf(valueAt(spec, ["mutations"])).flatMap((mutation, index) => {
    const expression = String(valueAt(mutation, ["jsonPatch", "expression"]));
    const isGuarded = listOf(valueAt(spec, ["matchConditions"])).length > 0 || /\s\?\s|\.filter\(/.test(expression);
    return inserts(expression) ? { field: `spec.mutations[${index}]`, isGuarded } : [];
  });
  return [...classic, ...inCel];
}
