// What every `foreach` shares: its list, the variables of an element, its context and its preconditions.
import type { Path } from "../../../manifests/yaml.ts";
import { fieldError } from "../field-errors.ts";
import type { Compilation } from "./body.ts";
import type { Call } from "./call.ts";
import { compileConditions } from "./conditions/conditions.ts";
import { compileContext } from "./context.ts";
import { compileSearch, type Resolve } from "./interpolation.ts";
import type { Loop } from "./schema.ts";
import type { Scope } from "./scope.ts";
import { compileExpression, hasVariables, noting } from "./variables.ts";

export interface Turn {
  element: unknown;
  index: number;
  scope: Scope;
}

export interface CompiledLoop {
  /** The turns whose preconditions are met, in the loop's `order`. */
  (call: Call, scope: Scope): Iterable<Turn>;
  /** A value that is no list is a list of itself. */
  elementsOf: (scope: Scope) => readonly unknown[];
  /** The scope of one turn. Undefined if the element is null, or the preconditions are not met. */
  enter: (call: Call, scope: Scope, element: unknown, index: number) => Scope | undefined;
}

/** `depth` counts the loops around it. */
export function compileLoop(loop: Loop, at: Path, compilation: Compilation, depth = 0): CompiledLoop {
  const list = compileList(loop.list, [...at, "list"], compilation);
  const enterGate = compileGate(loop, at, compilation);
  const [elementName, indexName] = [`element${depth}`, `elementIndex${depth}`];

  function elementsOf(scope: Scope): readonly unknown[] {
    const found = list(scope);
    return Array.isArray(found) ? found : [found];
  }

  function enter(call: Call, scope: Scope, element: unknown, index: number): Scope | undefined {
    call.meter.charge(5);
    if (element === null || element === undefined) return undefined;
    const own = { element, elementIndex: index, [elementName]: element, [indexName]: index };
    const given = call.world.values?.(call.rule).ofElement(index);
    return enterGate(call, scope.withValues(given ? { ...own, ...given } : own));
  }

  function* turnsOf(call: Call, outer: Scope): Iterable<Turn> {
    const entries = [...elementsOf(outer).entries()];
    for (const [index, element] of loop.order === "Descending" ? entries.toReversed() : entries) {
      const scope = enter(call, outer, element, index);
      if (scope) yield { element, index, scope };
    }
  }

  return Object.assign(turnsOf, { elementsOf, enter });
}

/** Kyverno fills in no variable in a `list`, and yet accepts the policy. Outside quotes, one fails at each write. */
function compileList(list: string, at: Path, { errors, warnings }: Compilation): Resolve {
  if (!hasVariables(list)) return compileExpression(list, at, errors).resolve;
  warnings.push(fieldError(at, "A list is plain JMESPath, so its {{ }} are not filled in.", "Leave out the braces."));
  const search = noting(at, [], () => compileSearch({ source: list, nested: [] }, new Set()));
  return (scope) => search(scope, scope);
}

/** The `context` and `preconditions` of a rule, a loop or a target. It gives the scope inside, if they are met. */
export function compileGate(written: Pick<Loop, "context" | "preconditions">, at: Path, compilation: Compilation) {
  const withContext = compileContext(written.context, [...at, "context"], compilation);
  const { preconditions: raw } = written;
  const preconditions =
    raw === undefined ? undefined : compileConditions(raw, [...at, "preconditions"], compilation.errors);
  return (call: Call, outer: Scope): Scope | undefined => {
    const scope = withContext(call, outer);
    return !preconditions || preconditions.evaluate(scope).holds ? scope : undefined;
  };
}
