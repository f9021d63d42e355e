// When a value gets each outcome from a pattern. It follows `classic/patterns/match.ts`.
import { all, ALWAYS, any, NEVER, type Formula } from "../../../../cel/formulas/formula.ts";
import { isFields } from "../../../../support/json.ts";
import { isCondition } from "../../classic/patterns/anchors.ts";
import { parsePattern, type Field, type ListPattern, type Pattern } from "../../classic/patterns/tree.ts";
import { equals } from "../compare.ts";
import { at, lookUp, orElse } from "../fields.ts";
import { every, some } from "../lists.ts";
import { fitsGlob } from "../strings.ts";
import {
  as,
  bind,
  both,
  fails,
  holds,
  isKnown,
  just,
  meets,
  scalar,
  typeOf,
  type Known,
  type Value,
} from "../values.ts";
import { fixedIn } from "./json.ts";
import { matchesScalar } from "./scalars.ts";
import { isTemplate, resolved, type Scope } from "./variables.ts";

/** `admitted` is a pass or a skip, and `missed` is anything but a pass. */
type Outcome = "pass" | "skip" | "admitted" | "missed";

const IMPLIED = { pass: ["pass", "admitted"], skip: ["skip", "admitted", "missed"], fail: ["missed"] };

const ifResultIs = (result: keyof typeof IMPLIED, wanted: Outcome) =>
  IMPLIED[result].includes(wanted) ? ALWAYS : NEVER;

/** Whether `pattern` or `anyPattern` lets the subject through. */
export function admits(written: { pattern?: unknown; anyPattern?: unknown }, subject: Value, scope: Scope): Formula {
  const variables = new Map<string, Value>();
  let isResolved = ALWAYS;
  function filled(part: unknown): unknown {
    if (Array.isArray(part)) return part.map(filled);
    if (isFields(part)) {
      if (Object.keys(part).some(isTemplate)) isResolved = NEVER;
      return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, filled(value)]));
    }
    if (typeof part !== "string" || !isTemplate(part)) return part;
    const value = resolved(part, scope);
    const fixed = fixedIn(value);
    if (fixed) return fixed.json;
    isResolved = all(isResolved, isKnown(bind(value, (known) => as(known, "string"))));
    variables.set(part, value);
    return part;
  }
  const { pattern, anyPattern } = written;
  const patterns = (pattern === undefined ? [anyPattern].flat() : [pattern]).map((one) => parsePattern(filled(one)));
  const matcher = new Matcher(variables);
  const each = (wanted: Outcome) => patterns.map((one) => meets(subject, (value) => matcher.gives(wanted, one, value)));
  return all(isResolved, patterns.length === 1 ? all(...each("admitted")) : any(...each("pass"), all(...each("skip"))));
}

class Matcher {
  /** The values of the texts that have variables. */
  readonly #variables: ReadonlyMap<string, Value>;

  constructor(variables: ReadonlyMap<string, Value>) {
    this.#variables = variables;
  }

  gives(wanted: Outcome, pattern: Pattern, known: Known): Formula {
    if (pattern.kind === "map" || pattern.kind === "list") {
      if (typeOf(known) === "null") return ifResultIs("fail", wanted);
      return meets(as(known, pattern.kind), (value) =>
        pattern.kind === "map" ? this.#map(wanted, pattern.fields, value) : this.#list(wanted, pattern, value),
      );
    }
    if (wanted === "skip") return NEVER;
    const variable = pattern.kind === "text" && this.#variables.get(pattern.text);
    if (!variable) return (wanted === "missed" ? fails : holds)(matchesScalar(pattern, known));
    // What a variable gives is read as a pattern, and all that is sure of any pattern is that it matches its own text.
    return wanted === "missed" ? NEVER : holds(both(as(known, "string"), variable, equals));
  }

  #list(wanted: Outcome, { items: [first] }: ListPattern, list: Known): Formula {
    if (!first || first.kind === "list" || (first.kind === "text" && this.#variables.has(first.text))) return NEVER;
    if (first.kind !== "map") return this.gives(wanted, first, list);
    const gives = (outcome: Outcome) => (item: Known) => this.gives(outcome, first, item);
    const isFilled = some(list, () => ALWAYS);
    if (wanted === "admitted") return every(list, gives(wanted));
    if (!canSkip(first)) return wanted === "skip" ? NEVER : (wanted === "pass" ? every : some)(list, gives(wanted));
    if (wanted !== "pass") return all(isFilled, every(list, gives(wanted)));
    return all(
      every(list, gives("admitted")),
      any(
        every(list, () => NEVER),
        some(list, gives("pass")),
      ),
    );
  }

  /** The first field that does not pass decides. */
  #map(wanted: Outcome, fields: readonly Field[], map: Known): Formula {
    const gives = (outcome: Outcome) => (field: Field) =>
      field.isWildcard ? this.#wildcard(outcome, field, map) : this.#entry(outcome, field, at(just(map), field.key));
    if (wanted === "pass") return all(...fields.map(gives(wanted)));
    // A skip below an equality anchor ends the map only if all of its anchors end so.
    const anchors = fields.filter(({ anchor }) => anchor && anchor !== "global");
    const decides = (field: Field) => field.anchor !== "equality" || anchors.length === 1 || !fieldCanSkip(field);
    if (wanted === "missed") return any(...fields.filter(decides).map(gives(wanted)));
    return fields.reduceRight(
      (rest, field) =>
        any(fieldCanSkip(field) && decides(field) ? gives("skip")(field) : NEVER, all(gives("admitted")(field), rest)),
      ifResultIs("pass", wanted),
    );
  }

  #entry(wanted: Outcome, field: Field, optional: Value): Formula {
    return meets(optional, (known) => (known.kind === "optional" ? this.#value(wanted, field, known.value) : NEVER));
  }

  /** The value is undefined if the map lacks the key. */
  #value(wanted: Outcome, { anchor, pattern }: Field, value: Known | undefined): Formula {
    if (anchor === "negation") return ifResultIs(value ? "fail" : "pass", wanted);
    if (anchor && !value) return ifResultIs(anchor === "conditional" ? "skip" : "pass", wanted);
    const known = value ?? scalar(null);
    if (isCondition(anchor))
      return wanted === "admitted" ? ALWAYS : this.gives(wanted === "pass" ? "pass" : "missed", pattern, known);
    if (anchor === "existence") return meets(as(known, "list"), (list) => this.#existence(wanted, pattern, list));
    if (anchor || pattern.kind !== "text" || pattern.text !== "*") return this.gives(wanted, pattern, known);
    return wanted === "skip" ? NEVER : (wanted === "missed" ? holds : fails)(equals(known, scalar(null)));
  }

  #existence(wanted: Outcome, pattern: Pattern, list: Known): Formula {
    if (wanted === "skip" || pattern.kind !== "list" || pattern.items.some(({ kind }) => kind !== "map")) return NEVER;
    return wanted === "missed"
      ? any(...pattern.items.map((one) => every(list, (item) => this.gives("missed", one, item))))
      : all(...pattern.items.map((one) => some(list, (item) => this.gives("pass", one, item))));
  }

  /** A condition needs one key that passes, and any other field needs them all to. */
  #wildcard(wanted: Outcome, field: Field, map: Known): Formula {
    const fits = (key: Known) => fitsGlob(key, field.key);
    const gives = (key: Known, outcome: Outcome) =>
      meets(orElse(lookUp(map, key)), (value) => this.#value(outcome, field, value));
    const eachGives = (outcome: Outcome) => every(map, (key) => any(fails(fits(key)), gives(key, outcome)));
    const oneGives = (outcome: Outcome) => some(map, (key) => all(holds(fits(key)), gives(key, outcome)));
    const hasOne = some(map, (key) => holds(fits(key)));
    const ifNone = this.#value(wanted, field, undefined);
    const hasNone = all(
      ifNone,
      every(map, (key) => fails(fits(key))),
    );

    if (isCondition(field.anchor) && wanted === "admitted") return ALWAYS;
    if (wanted === (isCondition(field.anchor) ? "pass" : "missed")) return any(hasNone, oneGives(wanted));
    return all(any(ifNone, hasOne), eachGives(wanted));
  }
}

const fieldCanSkip = ({ anchor, pattern }: Field) => isCondition(anchor) || canSkip(pattern);

function canSkip(pattern: Pattern): boolean {
  if (pattern.kind === "map") return pattern.fields.some(fieldCanSkip);
  return pattern.kind === "list" && pattern.items.some(canSkip);
}
