// Reports, Events and logs have other readers than a Secret has. A rule may repeat what one holds in a violation's
// value or message, in a warning, or by accident in an error, as JSON.parse does.
import { kinds } from "../kube/kinds.ts";
import { isKind, type RawObject } from "../kube/object.ts";
import type { RuleViolation } from "../rules/rule.ts";
import { fieldsOf, textOf } from "../support/json.ts";
import type { Decision } from "./decision.ts";

export const HIDDEN = "(hidden)";

/** A part of a value is hidden from this length on. It is what V8 quotes of bad JSON, and longer than most words. */
const SHORTEST_PART = 10;

/** A whole value is hidden from this length on. Shorter ones, such as "1" and "no", are in every sentence. */
const SHORTEST_VALUE = 4;

/** Bounds the memory of a search. Text beyond it is hidden unread. */
const MOST_CHARACTERS = 100_000;

export const isSecret = (object: RawObject): boolean => isKind(object, kinds.Secret);

/** What the rules said of an object, with nothing in it that the object holds or held, if it is a Secret. */
export function withoutSecrets<T extends Decision>(decision: T, oldObject?: RawObject | null): T {
  const { object, violations, excused, failures, warnings } = decision;
  if (!isSecret(object)) return decision;
  const found = [...violations, ...excused];
  const said = [
    ...failures.map(({ reason }) => reason),
    ...found.flatMap(({ message, remedy }) => [message, remedy]),
    ...warnings,
  ];
  const flagged = found.flatMap(({ field, value }) => (field.startsWith("data") && textOf(value)) || []);
  const hide = hiderOf(said, [...valuesOf(object), ...valuesOf(oldObject ?? {}), ...flagged]);
  const cleaned = <V extends RuleViolation>(one: V): V => {
    return { ...one, value: undefined, properties: undefined, message: hide(one.message), remedy: hide(one.remedy) };
  };
  return {
    ...decision,
    violations: violations.map(cleaned),
    excused: excused.map(cleaned),
    failures: failures.map((failure) => ({ ...failure, reason: hide(failure.reason) })),
    warnings: warnings.map(hide),
  };
}

/** Each as it is stored, and decoded. */
export function valuesOf(secret: RawObject): string[] {
  const textsIn = (field: string) => Object.values(fieldsOf(secret[field])).flatMap((value) => textOf(value) ?? []);
  const decoded = textsIn("data").map((value) => Buffer.from(value, "base64").toString());
  return [...textsIn("data"), ...decoded, ...textsIn("stringData")].map((value) => value.trim());
}

/** Gives a function that hides the values, and parts of them, in any one of these texts. */
export function hiderOf(texts: readonly string[], values: readonly string[]): (text: string) => string {
  let room = MOST_CHARACTERS;
  const searched = [...new Set(texts)].filter((text) => (room -= text.length) >= 0);
  if (searched.length === 0) return () => HIDDEN;

  const inTexts = new Set(searched.flatMap((text) => [...partsOf(text)]));
  const pieces = new Set(values.filter(({ length }) => length < SHORTEST_PART));
  for (const value of values) for (const part of partsOf(value)) if (inTexts.has(part)) pieces.add(part);
  const hidden = new Map(searched.map((text) => [text, without(pieces, text)]));
  return (text) => hidden.get(text) ?? HIDDEN;
}

function* partsOf(text: string): Generator<string> {
  for (let end = SHORTEST_PART; end <= text.length; end++) yield text.slice(end - SHORTEST_PART, end);
}

/** Pieces that overlap or touch become one mark. */
function without(pieces: ReadonlySet<string>, text: string): string {
  let result = "";
  let hiddenUntil = -1;
  for (let at = 0; at < text.length; at++) {
    for (let end = at + SHORTEST_VALUE; end <= Math.min(at + SHORTEST_PART, text.length); end++) {
      if (!pieces.has(text.slice(at, end))) continue;
      if (at > hiddenUntil) result += HIDDEN;
      hiddenUntil = Math.max(hiddenUntil, end);
    }
    if (at >= hiddenUntil) result += text[at];
  }
  return result;
}
