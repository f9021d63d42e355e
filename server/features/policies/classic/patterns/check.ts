// A rule's `pattern` or `anyPattern`, with its variables.
import type { Path } from "../../../../manifests/yaml.ts";
import { isFields } from "../../../../support/json.ts";
import { fieldError, type FieldError } from "../../field-errors.ts";
import { chargeFor } from "../jmespath/values.ts";
import type { Scope } from "../scope.ts";
import { compileTemplate } from "../variables.ts";
import { parseKey } from "./anchors.ts";
import { compilePattern, type Outcome } from "./match.ts";
import { parsePattern } from "./tree.ts";

export type PatternResult =
  | { result: "pass" | "skip" }
  /** One path for `pattern`, and for `anyPattern` one for each that failed. Such as `/spec/containers/0/image/`. */
  | { result: "fail"; paths: string[] }
  | { result: "error"; reason: string };

export interface PatternCheck {
  /** Throws a `CelError` if a variable cannot be resolved. */
  (subject: unknown, scope: Scope): PatternResult;
  /** The variables that it names. */
  roots: ReadonlySet<string>;
}

/** Compiling takes about this many times as long as reading. */
const COMPILE_COST = 10;

/** `at` is the path of the map that has these fields. */
export function compilePatternCheck(
  { pattern, anyPattern }: { pattern?: unknown; anyPattern?: unknown },
  at: Path,
  errors: FieldError[],
): PatternCheck {
  const isAny = pattern === undefined;
  const [written, path] = isAny ? [anyPattern, [...at, "anyPattern"]] : [pattern, [...at, "pattern"]];
  if (isAny && !Array.isArray(written)) errors.push(fieldError(path, "It is not a list.", "List the patterns."));
  noteMistakes(written, path, errors);

  const template = compileTemplate(written, path, errors);
  const compile = (resolved: unknown) =>
    (isAny && Array.isArray(resolved) ? resolved : [resolved]).map((one) =>
      compilePattern(parsePattern(one, { hasOnlyFloats: isAny })),
    );
  let constant: ReturnType<typeof compile> | undefined;

  function matchersIn(scope: Scope) {
    if (template.isConstant) return (constant ??= compile(template.resolve(scope)));
    // A variable can stand for a key, an operator or a whole pattern, so what it gives is parsed with the rest.
    const resolved = template.resolve(scope);
    chargeFor(resolved, { charge: (cost) => scope.meter.charge(cost * COMPILE_COST) });
    return compile(resolved);
  }

  function check(subject: unknown, scope: Scope): PatternResult {
    const outcomes: Outcome[] = [];
    for (const matches of matchersIn(scope)) {
      const outcome = matches(subject, scope.meter);
      if (outcome.result === "pass") return { result: "pass" };
      outcomes.push(outcome);
    }
    const paths = outcomes.flatMap((outcome) => ("path" in outcome ? outcome.path : []));
    if (paths.length === 0) return { result: outcomes.length > 0 ? "skip" : "pass" };
    if (isAny || outcomes[0]?.result === "fail") return { result: "fail", paths };
    return {
      result: "error",
      reason: `the object differs from the pattern at ${paths[0]}, and lacks what an anchor names`,
    };
  }
  return Object.assign(check, { roots: template.roots });
}

const isOwnLabel = (path: Path) =>
  /\/validate\/(pattern|anyPattern\/\d+)\/metadata\/(labels|annotations)$/.test(path.slice(0, -1).join("/"));

/** What Kyverno refuses too, since it could never match. */
function noteMistakes(written: unknown, at: Path, errors: FieldError[]): void {
  if (Array.isArray(written)) written.forEach((item, index) => noteMistakes(item, [...at, index], errors));
  if (!isFields(written)) return;
  for (const [key, value] of Object.entries(written)) {
    const [{ anchor }, path] = [parseKey(key), [...at, key]];
    if (anchor === "add") errors.push(fieldError(path, "Only a mutation can add a field.", "Use =() or no anchor."));
    if (anchor === "existence" && !(Array.isArray(value) && value.length > 0)) {
      errors.push(fieldError(path, "An existence anchor needs a list.", "List the items that must exist."));
    }
    if (typeof value !== "string" && isOwnLabel(path)) {
      errors.push(fieldError(path, "Labels and annotations are text.", "Put the value in quotes."));
    }
    noteMistakes(value, path, errors);
  }
}
