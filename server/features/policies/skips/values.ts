// What can be said of a value before the write is known: some cases, each with a formula that is true only if the value
// is that. Where no case holds, the value is unknown or an error, and nothing is skipped. No formula raises an error,
// since a case's CEL is used only where its formula is true.
import { all, ALWAYS, any, atom, junction, negated, NEVER, type Formula } from "../../../cel/formulas/formula.ts";
import { typeOfShape, type Shape, type Type } from "./shapes.ts";

export type Value = readonly { when: Formula; is: Known }[];

export type Scalar = string | number | boolean | null;

export type Known =
  | { kind: "constant"; value: Scalar }
  | Term
  | { kind: "list"; items: readonly Value[] }
  /** The lists that `each` gives for the items of `source`, end to end. */
  | { kind: "joined"; source: Known; each: (item: Known) => Value }
  /** `field` gives an optional. */
  | { kind: "record"; field: (name: string) => Value; keys?: readonly string[] }
  | { kind: "optional"; value?: Known };

/** CEL for the API server to evaluate. */
export interface Term {
  kind: "term";
  /** It can stand as an operand of any operator. */
  text: string;
  cost: number;
  /** Absent if it may be any JSON. */
  shape?: Shape;
  /** For a field: the atom that says that it is there, and CEL for it as an optional. */
  field?: { presence: string; optional: string };
}

export const UNKNOWN: Value = [];

export const just = (is: Known): Value => [{ when: ALWAYS, is }];
export const scalar = (value: Scalar): Known => ({ kind: "constant", value });
export const term = (text: string, cost: number, shape?: Shape, field?: Term["field"]): Term => ({
  kind: "term",
  text,
  cost,
  shape,
  field,
});
export const NONE = just({ kind: "optional" });
export const present = (value: Known) => just({ kind: "optional", value });

/** Half of a surrogate pair cannot be written in CEL, and a number that is not a safe integer may not be read back. */
export function constant(value: unknown): Value {
  if (Array.isArray(value)) return just({ kind: "list", items: value.map(constant) });
  if (typeof value === "object" && value !== null) return record(new Map(Object.entries(value)), constant);
  const canBeWritten = typeof value === "string" ? !/\p{Surrogate}/u.test(value) : Number.isSafeInteger(value);
  return canBeWritten || typeof value === "boolean" || value === null ? just(scalar(value as Scalar)) : UNKNOWN;
}

export function record<T>(fields: ReadonlyMap<string, T>, valueOf: (field: T) => Value): Value {
  const field = (name: string) => (fields.has(name) ? bind(valueOf(fields.get(name) as T), present) : NONE);
  return just({ kind: "record", field, keys: [...fields.keys()] });
}

/** A few lines of a policy can ask for any amount of work, as when each variable is the one before it twice over. */
const MOST_STEPS = 100_000;
const MOST_CASES = 16;
let stepsLeft = MOST_STEPS;

/** Once the steps are spent, every value is unknown. */
export function withLimitedSteps<T>(translate: () => T): T {
  stepsLeft = MOST_STEPS;
  return translate();
}

let lacks: Set<string> | undefined;

/** An unknown value. `what` names the thing that a match condition cannot evaluate, for `whatIsLacking` to report. */
export function lacking(what: string): Value {
  lacks?.add(what);
  return UNKNOWN;
}

export function whatIsLacking(translate: () => unknown): string[] {
  const found = (lacks = new Set<string>());
  try {
    translate();
    return [...found];
  } finally {
    lacks = undefined;
  }
}

/** The value that `next` gives for each case of this one. */
export function bind(value: Value, next: (known: Known) => Value): Value {
  if (stepsLeft-- < 0) return UNKNOWN;
  if (value.length <= 1) return value[0] ? only(value[0].when, next(value[0].is)) : UNKNOWN;
  const cases = new Map<unknown, { whens: Formula[]; is: Known }>();
  for (const outer of value) {
    for (const { when, is } of next(outer.is)) {
      const key = is.kind === "constant" ? is.value : is.kind === "optional" && !is.value ? undefined : is;
      if (!cases.has(key)) cases.set(key, { whens: [], is });
      cases.get(key)?.whens.push(all(outer.when, when));
    }
  }
  return [...cases.values()]
    .map(({ whens, is }) => ({ when: junction("any", whens), is }))
    .filter(({ when }) => when !== NEVER)
    .slice(0, MOST_CASES);
}

export const both = (a: Value, b: Value, next: (a: Known, b: Known) => Value) =>
  bind(a, (first) => bind(b, (second) => next(first, second)));

/** True only if the value is known, and passes the test. */
export const meets = (value: Value, test: (known: Known) => Formula): Formula =>
  stepsLeft-- < 0 ? NEVER : any(...value.map(({ when, is }) => all(when, test(is))));

export const isKnown = (value: Value) => meets(value, () => ALWAYS);

export const only = (when: Formula, value: Value): Value =>
  when === NEVER ? UNKNOWN : when === ALWAYS ? value : value.map((one) => ({ when: all(when, one.when), is: one.is }));

export const truth = (isTrue: Formula, isFalse: Formula): Value => [
  ...only(isTrue, constant(true)),
  ...only(isFalse, constant(false)),
];

/** The value of CEL that is true or false. */
export function tested(text: string, cost: number): Value {
  const test = atom(text, cost);
  return truth(test, negated(test));
}

const isBool = (wanted: boolean) => (value: Value) =>
  meets(value, (known) => {
    if (known.kind !== "term") return known.kind === "constant" && known.value === wanted ? ALWAYS : NEVER;
    if (!known.shape) return atom(`${known.text} == ${wanted}`, known.cost + 1);
    const test = atom(known.text, known.cost);
    return known.shape === "bool" ? (wanted ? test : negated(test)) : NEVER;
  });

export const holds = isBool(true);
export const fails = isBool(false);
export const isDecided = (value: Value) => any(holds(value), fails(value));

// As in CEL, one operand that decides the result outweighs another that is unknown.
export const and = (...values: Value[]) => truth(all(...values.map(holds)), any(...values.map(fails)));
export const or = (...values: Value[]) => truth(any(...values.map(holds)), all(...values.map(fails)));
export const not = (value: Value) => truth(fails(value), holds(value));

export function choose(condition: Value, ifTrue: () => Value, ifFalse: () => Value): Value {
  const decided = truth(holds(condition), fails(condition));
  return bind(decided, (known) => (known.kind === "constant" && known.value ? ifTrue() : ifFalse()));
}

/** Undefined if it may be any JSON. */
export function typeOf(known: Known): Type | "null" | "optional" | undefined {
  if (known.kind === "term") return known.shape && typeOfShape(known.shape);
  if (known.kind !== "constant")
    return known.kind === "record" ? "map" : known.kind === "optional" ? "optional" : "list";
  const { value } = known;
  return value === null ? "null" : typeof value === "string" ? "string" : typeof value === "number" ? "int" : "bool";
}

const ANY_OF_TYPE = { string: "string", int: "int", bool: "bool", list: [], map: {} } as const;

/** The cases in which it has one of these types. */
export function as(known: Known, ...types: (keyof typeof ANY_OF_TYPE)[]): Value {
  if (known.kind !== "term" || known.shape) return types.some((type) => type === typeOf(known)) ? just(known) : UNKNOWN;
  return types.map((type) => ({
    when: atom(`type(${known.text}) == ${type}`, known.cost + 3),
    is: term(known.text, known.cost, ANY_OF_TYPE[type], known.field),
  }));
}

/** CEL for a constant or a term. */
export function termOf(known: Known): Term | undefined {
  if (known.kind === "term") return known;
  if (known.kind !== "constant") return undefined;
  const text = JSON.stringify(known.value);
  return term(text.startsWith("-") ? `(${text})` : text, 0);
}

export const textIn = (known: Known | undefined) =>
  known?.kind === "constant" && typeof known.value === "string" ? known.value : undefined;
