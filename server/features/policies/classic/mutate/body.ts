// A rule's `mutate`: one patch, or a patch for each element of its `foreach`.
import { isDeepStrictEqual } from "node:util";
import { subjectOf } from "../../../../kube/admission-review.ts";
import type { RawObject } from "../../../../kube/object.ts";
import type { Path } from "../../../../manifests/yaml.ts";
import { fieldsOf } from "../../../../support/json.ts";
import { fieldError } from "../../field-errors.ts";
import { SKIP, type Compilation, type CompileBody } from "../body.ts";
import { asRead } from "../built-ins.ts";
import type { Call } from "../call.ts";
import { compileLoop } from "../loops.ts";
import type { Mutate, MutateLoop } from "../schema.ts";
import type { Scope } from "../scope.ts";
import { withPod } from "../template.ts";
import { compilePatch } from "./patch.ts";

/** It gives the same object if nothing changes, and throws a `CelError` if a patch does not apply. */
export type Mutation = (call: Call, scope: Scope, object: RawObject) => RawObject;

interface Place extends Compilation {
  /** How many loops are around it. */
  depth: number;
  /** The scope in which a later loop sees what an earlier one has changed. */
  showing(call: Call, scope: Scope, object: RawObject): Scope;
}

export const compileMutate: CompileBody = ({ mutate = {} }, at, compilation) => {
  const mutation = compileMutation(mutate, [...at, "mutate"], compilation);
  function run(call: Call, scope: Scope) {
    const patched = mutation(call, scope, call.object);
    return patched === call.object ? SKIP : ({ result: "pass", patched } as const);
  }
  return [{ phase: "mutate", ignoresDeletions: true, run }];
};

/** `at` is the path of `mutate`. */
export function compileMutation(mutate: Mutate, at: Path, compilation: Compilation): Mutation {
  const showing: Place["showing"] = mutate.targets
    ? (_, scope, target) => scope.withValues({ target })
    : (call, scope, object) =>
        scope.with("request", () => {
          const written = call.template ? withPod(subjectOf(call.request), call.template, object) : object;
          return { ...fieldsOf(scope.get("request")), object: asRead(call, written) };
        });
  return compileStep(mutate, at, { ...compilation, depth: 0, showing });
}

const STEPS = ["foreach", "patchStrategicMerge", "patchesJson6902"] as const;

function compileStep(step: Pick<MutateLoop, (typeof STEPS)[number]>, at: Path, place: Place): Mutation {
  const [first, second] = STEPS.filter((name) => step[name] !== undefined && step[name] !== "");
  if (second) place.errors.push(fieldError([...at, second], `There is also a ${first}.`, "Keep one."));
  if (!first) {
    place.errors.push(fieldError(at, "It changes nothing.", `Give it one of ${STEPS.join(", ")}.`));
    return (_, __, object) => object;
  }
  if (step.foreach) return compileLoops(step.foreach, [...at, "foreach"], place);
  const patch = compilePatch(step, at, place.errors);
  return (_, scope, object) => patch(object, scope);
}

function compileLoops(written: readonly MutateLoop[], at: Path, place: Place): Mutation {
  const loops = written.map((loop, index) => {
    // A merge moves the item that it names to the front, so going backwards keeps a list's order.
    const order = loop.order ?? (loop.patchStrategicMerge === undefined ? "Ascending" : "Descending");
    return {
      turnsOf: compileLoop({ ...loop, order }, [...at, index], place, place.depth),
      mutation: compileStep(loop, [...at, index], { ...place, depth: place.depth + 1 }),
    };
  });
  return (call, outer, original) => {
    let [scope, object] = [outer, original];
    for (const { turnsOf, mutation } of loops) {
      let patched = object;
      for (const turn of turnsOf(call, scope)) patched = mutation(call, turn.scope, patched);
      if (!isDeepStrictEqual(patched, object)) [scope, object] = [place.showing(call, outer, patched), patched];
    }
    return object;
  };
}
