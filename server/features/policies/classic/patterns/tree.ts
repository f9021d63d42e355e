// A pattern as a typed tree. `match.ts` and `scalars.ts` say what each part means.
import { isFields, type Fields } from "../../../../support/json.ts";
import { parseKey, type AnchoredKey } from "./anchors.ts";

export type Pattern = MapPattern | ListPattern | ScalarPattern;

export interface MapPattern {
  kind: "map";
  /** In the order of judging. The first that does not match decides between a skip and a failure. */
  fields: Field[];
}

export interface Field extends AnchoredKey {
  /** The key has `*` or `?`, and is among labels or annotations, where those are wildcards. */
  isWildcard: boolean;
  pattern: Pattern;
}

/** If its first item is a map or a scalar, only that counts, and for every item of the value. */
export interface ListPattern {
  kind: "list";
  items: Pattern[];
}

export type ScalarPattern =
  | { kind: "literal"; value: number | boolean | null; isFloat: boolean }
  /** It matches the text itself, or else all the tests of one alternative. */
  | { kind: "text"; text: string; alternatives: Test[][] };

export type Operator = "==" | "!=" | ">" | ">=" | "<" | "<=";

export type Test =
  | { operator: Operator; operand: string }
  /** The ends are within the range. */
  | { operator: "within" | "outside"; low: string; high: string };

interface Place {
  /** Kyverno reads every number of an `anyPattern` as a float, so that 1 there matches "1.0". */
  hasOnlyFloats?: boolean;
  /** The two nearest keys above. */
  parents?: string[];
}

/** Variables must have been replaced. One that has not is read as text. */
export function parsePattern(written: unknown, place: Place = {}): Pattern {
  const { hasOnlyFloats = false } = place;
  if (Array.isArray(written))
    return { kind: "list", items: written.map((item) => parsePattern(item, { hasOnlyFloats })) };
  if (isFields(written)) return { kind: "map", fields: parseFields(written, place) };
  if (typeof written !== "string") {
    const value = (written ?? null) as number | boolean | null;
    return { kind: "literal", value, isFloat: hasOnlyFloats || !Number.isInteger(value) };
  }
  return { kind: "text", text: written, alternatives: written.split("|").map((all) => all.split("&").map(parseTest)) };
}

function parseFields(written: Fields, { hasOnlyFloats, parents: [parent, grandparent] = [] }: Place): Field[] {
  const areLabels = grandparent === "metadata" && (parent === "labels" || parent === "annotations");
  const fields = Object.keys(written)
    // Among labels, Kyverno passes over a value that is not text.
    .filter((name) => !areLabels || typeof written[name] === "string")
    .toSorted()
    .map((name): Field => {
      const parsed = parseKey(name);
      const { anchor, key } = parsed.anchor === "add" ? { anchor: undefined, key: name } : parsed;
      const pattern = parsePattern(written[name], { hasOnlyFloats, parents: [key, parent ?? ""] });
      return { anchor, key, isWildcard: areLabels && /[*?]/.test(key), pattern };
    });
  const ranked = (rank: number) => fields.filter((field) => rankOf(field) === rank);
  return [...ranked(0), ...ranked(1).toReversed(), ...ranked(2)];
}

function rankOf(field: Field): number {
  if (field.anchor && field.anchor !== "global") return 0;
  return isAnchored(field) ? 1 : 2;
}

const isAnchored = ({ anchor, pattern }: Field) => anchor !== undefined || hasAnchors(pattern);

function hasAnchors(pattern: Pattern): boolean {
  if (pattern.kind === "map") return pattern.fields.some(isAnchored);
  return pattern.kind === "list" && pattern.items.some(hasAnchors);
}

const RANGE = /^([-+]?\d+(?:\.\d+)?[A-Za-z]*)(!?)-([-+]?\d+(?:\.\d+)?[A-Za-z]*)$/;

function parseTest(written: string): Test {
  const text = written.trim();
  const [, low, not, high] = RANGE.exec(text) ?? [];
  if (low && high) return { operator: not ? "outside" : "within", low, high };
  const sign = text.length < 2 ? "" : (/^(?:[<>]=?|!)/.exec(text)?.[0] ?? "");
  const operator = sign === "" ? "==" : sign === "!" ? "!=" : (sign as Operator);
  return { operator, operand: text.slice(sign.length).trim() };
}
