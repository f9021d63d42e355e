// What `--show-mutations` adds to a result.
import { HIDDEN, hiderOf, isSecret, valuesOf } from "../engine/secrets.ts";
import type { RawObject } from "../kube/object.ts";
import { fieldsOf, isFields } from "../support/json.ts";
import type { Outcome } from "./apply.ts";
import { diffOf } from "./diff.ts";
import type { Result } from "./report.ts";

type Mutations = Required<Pick<Result, "patch" | "diff">>;

const CONTENTS = ["data", "stringData"];

export function mutationsIn(outcome: Outcome): Mutations {
  const { before, after, decision } = outcome;
  if (decision.patch.length === 0) return { patch: [], diff: [] };
  return isSecret(before) ? secretMutationsIn(outcome) : { patch: decision.patch, diff: diffOf(before, after) };
}

/** They show which keys change and no value, even one that a mutator copies into the metadata. */
function secretMutationsIn({ decision, before, after }: Outcome): Mutations {
  const diff = diffOf(masked(before, before), masked(after, before));
  const patch = decision.patch.map((operation) => {
    const isContents = ["", ...CONTENTS].includes(operation.path.split("/")[1] ?? "");
    return isContents && "value" in operation ? { ...operation, value: HIDDEN } : operation;
  });
  const written = patch.map((operation) => ("value" in operation ? JSON.stringify(operation.value) : ""));
  const hide = hiderOf([...diff, ...written], [...valuesOf(before), ...valuesOf(after)]);
  return {
    diff: diff.map(hide),
    patch: patch.map((operation, index) => {
      const value = written[index] ?? "";
      return hide(value) === value ? operation : { ...operation, value: HIDDEN };
    }),
  };
}

function masked(secret: RawObject, original: RawObject): RawObject {
  const contents = CONTENTS.filter((field) => isFields(secret[field])).map((field) => {
    const was = fieldsOf(original[field]);
    const entries = Object.entries(fieldsOf(secret[field])).map(([key, value]) => [
      key,
      Object.hasOwn(was, key) && was[key] !== value ? `${HIDDEN} and changed` : HIDDEN,
    ]);
    return [field, Object.fromEntries(entries)];
  });
  return { ...secret, ...Object.fromEntries(contents) };
}
