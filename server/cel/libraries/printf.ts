// `"%s has %d".format([a, b])`. Kubernetes keeps an early version of it, which prints collections and doubles its own way.
import { fail, quoted } from "../errors.ts";
import type { Implementation, Library } from "../library.ts";
import type { Evaluation } from "../run/evaluation.ts";
import { literalText, type Node } from "../syntax/tree.ts";
import { CHARACTER_COST, compareText } from "../values/compare.ts";
import { entriesOf, isMap } from "../values/maps.ts";
import { numberOf, plainDouble, printDouble } from "../values/numbers.ts";
import { Nanos, Timestamp } from "../values/time.ts";
import { isList, type Meter, mismatch, typeOf, TypeValue, type Value } from "../values/value.ts";
import { textOf } from "./conversions.ts";
import { fixed, goQuoted, scientific } from "./go-text.ts";

type Clause = (value: Value, precision: number, meter: Meter) => string;
type Print = (value: Value, meter: Meter) => string;

const CLAUSE = /%(?:%|(?:\.(\d+))?(.?))/gs;
const MAX_PRECISION = 99;

const formatWith = (clauses: Record<string, Clause>): Implementation =>
  function (this: Evaluation, template: string, args: Value[]) {
    let used = 0;
    return template.replace(CLAUSE, (written, precision: string | undefined, verb: string) => {
      if (written === "%%") return "%";
      const clause = clauses[verb] ?? fail(`${quoted(written)} is no formatting clause`);
      if (used >= args.length) fail(`the format has more clauses than the ${args.length} arguments`);
      if (Number(precision) > MAX_PRECISION) fail(`the precision is more than ${MAX_PRECISION}`);
      return charged(clause(args[used++] as Value, Number(precision ?? 6), this), this);
    });
  };

function checkFormat([template, args]: readonly Node[]): void {
  const text = literalText(template);
  if (text === undefined || args?.kind !== "list") return;
  const clauses = text.match(CLAUSE)?.filter((clause) => clause !== "%%") ?? [];
  const wrong = clauses.find((clause) => !/[sdobxXfe]$/.test(clause));
  if (wrong) fail(`${quoted(wrong)} is no formatting clause`);
  if (clauses.length !== args.items.length)
    fail(`the format has ${clauses.length} clauses, and ${args.items.length} arguments`);
  if (hasOptionalItem(args)) fail("the arguments of a format cannot have an optional item");
}

function hasOptionalItem(node: Node): boolean {
  const items = node.kind === "list" ? node.items : node.kind === "map" ? node.entries : [];
  return items.some(({ isOptional, value }) => isOptional || hasOptionalItem(value));
}

function charged(text: string, meter: Meter): string {
  meter.charge(5 + text.length * CHARACTER_COST);
  return text;
}

const digits = (value: Value, base: number) =>
  ["int", "uint"].includes(typeOf(value)) ? BigInt(numberOf(value) ?? 0).toString(base) : mismatch("an integer", value);

const hex = (value: Value) =>
  typeof value === "string" || value instanceof Uint8Array ? Buffer.from(value).toString("hex") : digits(value, 16);

const INTEGERS: Record<string, Clause> = {
  d: (value) => digits(value, 10),
  o: (value) => digits(value, 8),
  b: (value) => digits(typeof value === "boolean" ? Number(value) : value, 2),
  x: hex,
  X: (value) => hex(value).toUpperCase(),
};

const isDouble = (value: Value) => typeOf(value) === "double";
const amount = (value: Value) => Number(numberOf(value) ?? mismatch("a number", value));

function scalar(value: Value): string {
  if (value === null || typeof value === "string" || typeof value === "boolean") return String(value);
  if (value instanceof Uint8Array) return textOf(value);
  if (value instanceof Nanos) return value.plain();
  if (value instanceof TypeValue) return value.name;
  return isDouble(value)
    ? printDouble(amount(value))
    : String(numberOf(value) ?? mismatch("a value that has a text", value));
}

function collection(value: Value, item: Print, colon: string, meter: Meter): string | undefined {
  const print = (part: Value) => charged(item(part, meter), meter);
  if (isList(value)) return `[${value.map(print).join(", ")}]`;
  if (!isMap(value)) return undefined;
  const entries = entriesOf(value).map(([key, inner]) => [print(key), print(inner)] as const);
  return `{${entries
    .toSorted(([a], [b]) => compareText(a, b))
    .map((entry) => entry.join(colon))
    .join(", ")}}`;
}

/** Inside a collection, the early version prints nearly a literal. */
const earlyItem: Print = (value, meter) => {
  if (typeof value === "string") return goQuoted(value);
  if (value instanceof Uint8Array) return `b${goQuoted(textOf(value))}`;
  if (value instanceof Nanos) return `${value instanceof Timestamp ? "timestamp" : "duration"}("${value.plain()}")`;
  if (isDouble(value)) return Number.isFinite(amount(value)) ? fixed(amount(value), 6) : `"${scalar(value)}"`;
  return collection(value, earlyItem, ":", meter) ?? scalar(value);
};

/** It prints doubles for an American reader: `1,234.5` and `1.2×10⁰³`. */
const localized =
  (print: (value: number, precision: number) => string): Clause =>
  (value, precision) => {
    const isNamed = value === "NaN" || value === "Infinity" || value === "-Infinity";
    const number = isNamed ? Number(value) : isDouble(value) ? amount(value) : mismatch("a double", value);
    return Number.isFinite(number) ? print(number + 0, precision) : String(number).replace("Infinity", "∞");
  };

const superscript = (power: string) =>
  power.replace("+", "").replace(/./g, (char) => "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".charAt("0123456789-".indexOf(char)));

const withSuperscript = (value: number, precision: number) =>
  scientific(value, precision).replace(/e(.*)/, (_, power: string) => `×10${superscript(power)}`);

export const earlyFormat: Library = {
  name: "strings",
  literalChecks: { format: checkFormat },
  functions: {
    "<string>.format(list) -> string": formatWith({
      ...INTEGERS,
      s: (value, _, meter) => collection(value, earlyItem, ":", meter) ?? scalar(value),
      f: localized((value, precision) =>
        fixed(value, precision).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ",")),
      ),
      e: (value, width, meter) => localized(withSuperscript)(value, 6, meter).padStart(width),
    }),
  },
};

const item: Print = (value, meter) =>
  collection(value, item, ": ", meter) ?? (isDouble(value) ? plainDouble(amount(value)) : scalar(value));

const finite =
  (print: (value: number, precision: number) => string): Clause =>
  (value, precision) =>
    Number.isFinite(amount(value)) ? print(amount(value), precision) : String(amount(value));

/** As CEL's specification has it. */
export const format = formatWith({
  ...INTEGERS,
  s: (value, _, meter) => item(value, meter),
  d: (value) => (isDouble(value) ? plainDouble(amount(value)) : digits(value, 10)),
  f: finite(fixed),
  e: finite(scientific),
});
