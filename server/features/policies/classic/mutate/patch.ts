// One `patchStrategicMerge` or `patchesJson6902`, of a rule or of its `foreach`.
import { isDeepStrictEqual } from "node:util";
import { fail } from "../../../../cel/errors.ts";
import type { RawObject } from "../../../../kube/object.ts";
import type { Path } from "../../../../manifests/yaml.ts";
import { isFields, textOf } from "../../../../support/json.ts";
import { fieldError, type FieldError } from "../../field-errors.ts";
import type { Scope } from "../scope.ts";
import { compileTemplate, hasVariables } from "../variables.ts";
import { strategicMerge } from "./merge.ts";
import { compileOperations } from "./operations-text.ts";
import { applyOperations } from "./operations.ts";
import { patchFor } from "./overlay.ts";

export interface PatchFields {
  patchStrategicMerge?: unknown;
  patchesJson6902?: string;
}

/** It gives the same object if nothing changes, and throws a `CelError` if the patch does not apply. */
export type Patch = (object: RawObject, scope: Scope) => RawObject;

/** `at` is the path of the map that has these fields. */
export function compilePatch(fields: PatchFields, at: Path, errors: FieldError[]): Patch {
  const apply = compileEither(fields, at, errors);
  return (object, scope) => {
    const patched = apply(object, scope);
    if (!isFields(patched) || !textOf(patched["kind"])) fail("the patch leaves no object with a kind");
    return isDeepStrictEqual(patched, object) ? object : patched;
  };
}

function compileEither(
  { patchStrategicMerge: overlay, patchesJson6902: text }: PatchFields,
  at: Path,
  errors: FieldError[],
) {
  if (overlay === undefined) {
    const { resolve } = compileOperations(text ?? "", [...at, "patchesJson6902"], errors);
    return (object: RawObject, scope: Scope) => applyOperations(object, resolve(scope), scope.meter);
  }
  const path = [...at, "patchStrategicMerge"];
  if (!isFields(overlay) && !hasVariables(textOf(overlay) ?? "")) {
    errors.push(fieldError(path, "It is not a map.", "Write the fields that the object should have."));
  }
  const { resolve } = compileTemplate(overlay, path, errors);
  return (object: RawObject, scope: Scope) => {
    const resolved = resolve(scope);
    if (!isFields(resolved)) fail("patchStrategicMerge is not a map");
    return strategicMerge(object, patchFor(object, resolved, scope.meter), scope.meter);
  };
}
