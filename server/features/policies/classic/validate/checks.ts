// `deny`, `pattern`, `anyPattern` and `foreach`, with Kyverno's messages.
import { CelError } from "../../../../cel/cel.ts";
import type { Path } from "../../../../manifests/yaml.ts";
import { isFields } from "../../../../support/json.ts";
import { fieldError } from "../../field-errors.ts";
import type { Judgement } from "../../policy.ts";
import { attempt } from "../attempt.ts";
import { failure, PASS, SKIP, UNMATCHED, type Compilation, type CompileBody } from "../body.ts";
import type { Call } from "../call.ts";
import { compileConditions } from "../conditions/conditions.ts";
import { isRecoverable } from "../jmespath/errors.ts";
import { compileLoop } from "../loops.ts";
import { compilePatternCheck } from "../patterns/check.ts";
import type { ValidateLoop } from "../schema.ts";
import type { Scope } from "../scope.ts";
import { compileMessage, type Message } from "./message.ts";

type Checks = Pick<ValidateLoop, "deny" | "pattern" | "anyPattern" | "foreach">;

/** `element` is what a pattern is matched with, if that is not the object. */
type Check = (call: Call, scope: Scope, element?: unknown) => Judgement;

interface Place extends Compilation {
  message: Message;
  /** How many loops are around it. */
  depth: number;
}

export const compileChecks: CompileBody = ({ validate = {} }, rule, compilation) => {
  const at = [...rule, "validate"];
  const message = compileMessage(validate.message, [...at, "message"], compilation);
  const run = compileCheck(validate, at, { ...compilation, message, depth: 0 });
  return [{ phase: "validate", allowsExisting: true, ignoresDeletions: ignoresDeletions(validate), run }];
};

/** A deletion has no `request.object`, so a list that is a part of that is empty. */
function ignoresDeletions({ deny, foreach = [] }: Checks): boolean {
  const withoutFilters = (list: string) => list.replace(/\[\?[^\]]*\]|\|\| *`\[\]`$/g, "");
  return !deny && foreach.every(({ list }) => /^request\.object\.[^|&=<>{]*$/.test(withoutFilters(list.trim())));
}

function compileCheck(checks: Checks, at: Path, place: Place): Check {
  if (checks.deny) return compileDeny(checks.deny.conditions, [...at, "deny", "conditions"], place);
  if (checks.pattern !== undefined || checks.anyPattern !== undefined) return compilePatterns(checks, at, place);
  if (checks.foreach) return compileLoops(checks.foreach, [...at, "foreach"], place);
  place.errors.push(fieldError(at, "It checks nothing.", "Give it one of deny, pattern, anyPattern, foreach."));
  return () => UNMATCHED;
}

const prefixOf = ({ depth }: Place) => "validation failure: ".repeat(depth);

function compileDeny(written: unknown, at: Path, place: Place): Check {
  const conditions = compileConditions(written ?? [], at, place.errors);
  return (call, scope) => {
    const { holds, message } = conditions.evaluate(scope);
    if (!holds) return PASS;
    const text = [place.message(scope), message].filter(Boolean).join("; ");
    return failure(call, prefixOf(place) + (text || `validation error: rule ${call.rule} failed`));
  };
}

function compilePatterns(checks: Checks, at: Path, place: Place): Check {
  const match = compilePatternCheck(checks, at, place.errors);
  return (call, scope, element) => {
    if (element === undefined && call.request.operation === "DELETE") return UNMATCHED;
    const outcome = match(element ?? call.object, scope);
    if (outcome.result === "error") throw new CelError(outcome.reason);
    if (outcome.result !== "fail") return outcome;

    const pointer = element === undefined ? call.pointer : "";
    const places = outcome.paths.map((path, index) => {
      const rule = checks.pattern === undefined ? `${call.rule}[${index}]` : call.rule;
      return `rule ${rule} failed${path && ` at path ${pointer}${path}`}`;
    });
    const message = place.message(scope).replace(/[^.]$/, "$&.");
    return failure(call, [`${prefixOf(place)}validation error:`, message, ...places].filter(Boolean).join(" "));
  };
}

function compileLoops(written: readonly ValidateLoop[], at: Path, place: Place): Check {
  const loops = written.map((loop, index) => {
    const { elementsOf, enter } = compileLoop(loop, [...at, index], place, place.depth);
    const check = compileCheck(loop, [...at, index], { ...place, depth: place.depth + 1 });

    function judgeTurn(call: Call, outer: Scope, around: unknown, element: unknown, position: number): Judgement {
      if (loop.elementScope && element !== null && !isFields(element)) {
        throw new CelError(`${fieldError([...at, index], "").field}: elementScope needs elements that are maps`);
      }
      const scope = enter(call, outer, element, position);
      const isSubject = loop.elementScope !== false && isFields(element);
      // Kyverno takes an empty map for no element at all.
      const subject = isSubject ? (hasFields(element) ? element : undefined) : around;
      return scope ? check(call, scope, subject) : SKIP;
    }
    return { elementsOf, judgeTurn };
  });

  return (call, scope, around) => {
    let verdict = UNMATCHED;
    for (const { elementsOf, judgeTurn } of loops) {
      const elements = attempt(() => elementsOf(scope)) ?? [];
      for (let index = 0; index < elements.length; index++) {
        try {
          const judgement = judgeTurn(call, scope, around, elements[index], index);
          if (judgement.result === "fail") return judgement;
          if (judgement.result === "pass") verdict = PASS;
        } catch (error) {
          // Kyverno passes over an error in any element but the last, and published policies rely on that.
          if (index === elements.length - 1 || !isRecoverable(error)) throw error;
        }
      }
    }
    return verdict;
  };
}

function hasFields(map: object): boolean {
  for (const _ in map) return true;
  return false;
}
