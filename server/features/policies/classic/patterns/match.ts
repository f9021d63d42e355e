// Judges a value by a pattern. The pattern is compiled once, to closures that allocate nothing while all matches.
import type { Meter } from "../../../../cel/values/value.ts";
import { fieldOf, isFields, type Fields } from "../../../../support/json.ts";
import { matchesWildcard, wildcardCost } from "../wildcard.ts";
import { isCondition } from "./anchors.ts";
import { compileScalar } from "./scalars.ts";
import type { Field, ListPattern, MapPattern, Pattern, ScalarPattern } from "./tree.ts";

export type Outcome =
  | { result: "pass" | "skip" }
  /** The path is Kyverno's, such as `/spec/containers/0/image/`. */
  | { result: "fail" | "error"; path: string };

interface Mismatch {
  /**
   * `conditional` and `global` are skips, named for their anchor. The others are failures, which `compilePattern` tells
   * apart.
   */
  cause: "conditional" | "global" | "different" | "present" | "short";
  path: string;
}

interface Walk {
  meter: Meter;
  /** For each conditional or existence anchor that was reached, whether any map had its key. */
  found?: Map<string, boolean>;
}

type Matcher<T = unknown> = (value: T, walk: Walk) => Mismatch | undefined;

const PASS: Outcome = { result: "pass" };
const SKIP: Outcome = { result: "skip" };
const DIFFERENT: Mismatch = { cause: "different", path: "/" };
const UNMET: Mismatch = { cause: "conditional", path: "/" };
const UNMET_GLOBALLY: Mismatch = { cause: "global", path: "/" };

const isSkip = ({ cause }: Mismatch) => cause === "conditional" || cause === "global";

const under = (step: string | number, { cause, path }: Mismatch): Mismatch => ({ cause, path: `/${step}${path}` });

export function compilePattern(pattern: Pattern): (value: unknown, meter: Meter) => Outcome {
  const matcher = compile(pattern);
  return (value, meter) => {
    const walk: Walk = { meter };
    const mismatch = matcher(value, walk);
    if (!mismatch) return PASS;
    if (isSkip(mismatch)) return SKIP;
    const { cause, path } = mismatch;
    // Kyverno calls a failure an error if it never met the key of some anchor, wherever that anchor stands.
    const isError = cause === "short" || (cause === "different" && [...(walk.found?.values() ?? [])].includes(false));
    return { result: isError ? "error" : "fail", path };
  };
}

function compile(pattern: Pattern): Matcher {
  if (pattern.kind === "map") return compileMap(pattern);
  return pattern.kind === "list" ? compileList(pattern) : compileLeaf(pattern);
}

function compileLeaf(pattern: ScalarPattern): Matcher {
  const matches = compileScalar(pattern);
  return (value, { meter }) => {
    if (!Array.isArray(value)) return matches(value, meter) ? undefined : DIFFERENT;
    meter.charge(value.length);
    return value.every((item) => matches(item, meter)) ? undefined : DIFFERENT;
  };
}

function compileList({ items }: ListPattern): Matcher {
  const [first] = items;
  if (!first) return () => DIFFERENT;
  const matchesFirst = compile(first);
  if (first.kind !== "map" && first.kind !== "list") {
    return (value, walk) => (Array.isArray(value) ? matchesFirst(value, walk) : DIFFERENT);
  }
  // Only a list of lists is matched item by item.
  const byPlace = first.kind === "list" ? [matchesFirst, ...items.slice(1).map(compile)] : undefined;
  return (value, walk) => {
    if (!Array.isArray(value)) return DIFFERENT;
    const { length } = byPlace ?? value;
    if (value.length < length) return { cause: "short", path: "/" };
    let skipped = 0;
    for (let index = 0; index < length; index++) {
      const mismatch = (byPlace?.[index] ?? matchesFirst)(value[index], walk);
      if (mismatch && !isSkip(mismatch)) return under(index, mismatch);
      if (mismatch) skipped++;
    }
    return skipped > 0 && skipped === length ? UNMET : undefined;
  };
}

/** A field of a map, compiled. */
interface Entry extends Omit<Field, "pattern"> {
  /** Undefined if only the key's presence counts. */
  matches: Matcher | undefined;
}

function compileMap({ fields }: MapPattern): Matcher {
  const entries = fields.map(compileEntry);
  const anchors = fields.filter(({ anchor }) => anchor && anchor !== "global").length;
  const sought = fields.some(isSought)
    ? fields.filter(isSought).map(({ anchor, key, isWildcard }) => ({ id: `${anchor} ${key}`, key, isWildcard }))
    : undefined;
  return (value, walk) => {
    walk.meter.charge(1 + entries.length);
    if (!isFields(value)) return DIFFERENT;
    if (sought) noteFound(sought, value, walk);
    let skipped = 0;
    for (const entry of entries) {
      const { key, isWildcard } = entry;
      const mismatch = isWildcard ? matchLike(entry, value, walk) : matchEntry(entry, key, fieldOf(value, key), walk);
      if (!mismatch) continue;
      // A skip below an equality anchor counts only if all the anchors end so, or if a global one outside a list is its cause.
      if (entry.anchor !== "equality" || mismatch.cause !== "conditional" || ++skipped >= anchors) return mismatch;
    }
    return undefined;
  };
}

const isSought = ({ anchor }: Field) => anchor === "conditional" || anchor === "existence";

function noteFound(sought: { id: string; key: string; isWildcard: boolean }[], map: Fields, walk: Walk): void {
  for (const { id, key, isWildcard } of sought) {
    const isFound = isWildcard ? keysLike(key, map, walk).length > 0 : Object.hasOwn(map, key);
    if (!(walk.found ??= new Map()).get(id)) walk.found.set(id, isFound);
  }
}

/** Of several keys that fit, Kyverno takes one at random. This gives the strictest of the verdicts that it could. */
function matchLike(entry: Entry, map: Fields, walk: Walk): Mismatch | undefined {
  const mismatches = keysLike(entry.key, map, walk).map((name) => matchEntry(entry, name, map[name], walk));
  if (mismatches.length === 0) return matchEntry(entry, entry.key, undefined, walk);
  return isCondition(entry.anchor) && mismatches.includes(undefined) ? undefined : mismatches.find(Boolean);
}

function keysLike(wildcard: string, map: Fields, { meter }: Walk): string[] {
  return Object.keys(map).filter((key) => {
    meter.charge(wildcardCost(wildcard, key));
    return matchesWildcard(wildcard, key);
  });
}

function compileEntry({ key, anchor, isWildcard, pattern }: Field): Entry {
  const isAnything = anchor === "negation" || (!anchor && pattern.kind === "text" && pattern.text === "*");
  const matches = isAnything ? undefined : anchor === "existence" ? compileExistence(pattern) : compile(pattern);
  return { key, anchor, isWildcard, matches };
}

/** The value is undefined if the map lacks the key. */
function matchEntry({ anchor, matches }: Entry, key: string, value: unknown, walk: Walk): Mismatch | undefined {
  if (anchor && value === undefined) return anchor === "conditional" ? UNMET : undefined;
  if (anchor === "negation") return { cause: "present", path: `/${key}/` };
  if (!matches) return value === undefined || value === null ? DIFFERENT : undefined;
  const mismatch = matches(value ?? null, walk);
  if (!mismatch) return undefined;
  if (anchor === "global") return UNMET_GLOBALLY;
  return anchor === "conditional" ? UNMET : under(key, mismatch);
}

function compileExistence(pattern: Pattern): Matcher {
  if (pattern.kind !== "list" || pattern.items.some(({ kind }) => kind !== "map")) return () => DIFFERENT;
  const matchers = pattern.items.map(compile);
  return (value, walk) =>
    Array.isArray(value) && matchers.every((matcher) => value.some((item) => !matcher(item, walk)))
      ? undefined
      : DIFFERENT;
}
