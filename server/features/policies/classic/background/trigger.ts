// What a rule that generates, and one that has targets, say of their triggers.
import type { Path } from "../../../../manifests/yaml.ts";
import { readsUserInCel, type Triggered } from "../../background.ts";
import { fieldError } from "../../field-errors.ts";
import type { Body, PolicyCompilation } from "../body.ts";
import { compileExceptions } from "../exceptions.ts";
import { filtersOf, readsUser } from "../filters.ts";
import type { Rule } from "../schema.ts";
import { compileText, hasVariables } from "../variables.ts";

export function triggersOf(rule: Rule, compilation: PolicyCompilation): Omit<Triggered, "onExisting" | "writes"> {
  const { spec, reads } = compilation;
  const exceptions = compileExceptions(compilation)(rule.name).map((one) => one.spec);
  return {
    onWrites: spec.admission !== false,
    needsUser: [rule, ...exceptions].some(readsUser) || readsUserInCel(spec.webhookConfiguration),
    skipsOwnWrites: rule.skipBackgroundRequests !== false,
    reads,
  };
}

/** A deletion is a trigger only where the rule names it. */
export function phaseOf({ match, preconditions }: Rule): Pick<Body, "phase" | "ignoresDeletions"> {
  const isInMatch = filtersOf(match).some(([{ resources }]) => resources?.operations?.includes("DELETE"));
  const isInConditions = /"operator":"(Equals?|In|AnyIn|AllIn)","value":[^{}]*"DELETE"/.test(
    JSON.stringify(preconditions ?? null, ["all", "any", "operator", "value"]),
  );
  return { phase: "validate", ignoresDeletions: !isInMatch && !isInConditions };
}

/** A field that may have variables. `fixed` is its text if it has none. */
export function compileField(text: string | undefined, at: Path, { errors }: PolicyCompilation) {
  const { resolve } = compileText(text ?? "", at, errors);
  return { resolve, fixed: text && !hasVariables(text) ? text : undefined, field: fieldError(at, "").field };
}

/** Rights are checked for the kinds that a rule names, so those cannot be computed. */
export function requirePlainKind(
  written: { apiVersion?: string; kind?: string },
  at: Path,
  { errors }: PolicyCompilation,
) {
  for (const field of ["apiVersion", "kind"] as const) {
    if (hasVariables(written[field] ?? ""))
      errors.push(fieldError([...at, field], "It has a variable.", "Write it as plain text."));
  }
  if (!written.kind) errors.push(fieldError([...at, "kind"], "It is missing.", "Add it."));
}
