// When `deny`, a pattern or a `foreach` lets a write through. It follows `classic/validate/checks.ts`.
import { all, ALWAYS, any, NEVER, type Formula } from "../../../../cel/formulas/formula.ts";
import type { Loop, ValidateLoop } from "../../classic/schema.ts";
import { isEmpty } from "../compare.ts";
import { orElse } from "../fields.ts";
import { EMPTY, every } from "../lists.ts";
import { as, bind, fails, isKnown, just, meets, only, typeOf, UNKNOWN, type Known, type Value } from "../values.ts";
import { conditionsOf } from "./conditions.ts";
import { asList } from "./jmespath.ts";
import { admits } from "./pattern.ts";
import { withContext } from "./scope.ts";
import { searchIn, type Scope } from "./variables.ts";

type Checks = Pick<ValidateLoop, "deny" | "pattern" | "anyPattern" | "foreach">;

/** `subject` is what a pattern is matched with, and `depth` counts the loops around it. */
export function passesChecks(checks: Checks, scope: Scope, subject: Value, depth = 0): Formula {
  if (checks.deny) return conditionsOf(checks.deny.conditions ?? [], scope).areUnmet;
  if (checks.pattern !== undefined || checks.anyPattern !== undefined) return admits(checks, subject, scope);
  return checks.foreach ? all(...checks.foreach.map((loop) => passesLoop(loop, scope, subject, depth))) : NEVER;
}

/** The `context` and `preconditions` of a rule or a loop. */
export function gateOf({ context, preconditions }: Pick<Loop, "context" | "preconditions">, outer: Scope) {
  const scope = withContext(outer, context);
  return { scope, ...conditionsOf(preconditions, scope) };
}

function passesLoop(loop: ValidateLoop, outer: Scope, around: Value, depth: number): Formula {
  function passesTurn(element: Known): Formula {
    if (typeOf(element) === "null") return ALWAYS;
    const own = new Map([
      ["element", just(element)],
      [`element${depth}`, just(element)],
      ["elementIndex", UNKNOWN],
      [`elementIndex${depth}`, UNKNOWN],
    ]);
    const { scope, areUnmet, areReadable } = gateOf(loop, (name) => own.get(name) ?? outer(name));
    const asMap = as(element, "map");
    // Kyverno takes an empty map for no element at all.
    const subject =
      loop.elementScope === false || asMap.length === 0
        ? around
        : bind(asMap, (map) => only(fails(isEmpty(map)), just(map)));
    const passes = any(all(areReadable, passesChecks(loop, scope, subject, depth + 1)), areUnmet);
    return all(loop.elementScope ? isKnown(asMap) : ALWAYS, passes);
  }
  const elements = bind(orElse(searchIn(outer, loop.list), EMPTY), asList);
  return meets(elements, (list) => every(list, passesTurn));
}
