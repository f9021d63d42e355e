// Kyverno's functions on text. As in Go, a character is a code point.
import { posix } from "node:path";
import { fail, quoted } from "../../../../../cel/errors.ts";
import { matches, matchesIn, regexOf } from "../../../../../cel/libraries/regex.ts";
import type { Meter } from "../../../../../cel/values/value.ts";
import { fieldOf } from "../../../../../support/json.ts";
import { random } from "../../../cel/libraries/random.ts";
import { matchesWildcard, wildcardCost } from "../../wildcard.ts";
import type { Functions } from "../calls.ts";
import { CHARACTER_COST, searchCost } from "../values.ts";
import { order, scalarText } from "./standard.ts";

export function split(this: Meter, text: string, separator: string): string[] {
  this.charge(searchCost(text, separator));
  const parts = separator === "" ? Array.from(text) : text.split(separator);
  this.charge(parts.length);
  return parts;
}

export function replace(this: Meter, text: string, old: string, replacement: string, count = -1): string {
  const parts = old === "" ? ["", ...split.call(this, text, ""), ""] : split.call(this, text, old);
  const end = Math.trunc(count) < 0 ? parts.length : Math.trunc(count) + 1;
  this.charge(parts.length * replacement.length * CHARACTER_COST);
  return [parts.slice(0, end).join(replacement), ...parts.slice(end)].join(old);
}

export function trim(text: string, characters: string, sides: "left" | "right" | "both" = "both"): string {
  const [all, trimmed] = [Array.from(text), new Set(characters)];
  const isKept = (char: string) => !trimmed.has(char);
  if (!all.some(isKept)) return "";
  const start = sides === "right" ? 0 : all.findIndex(isKept);
  return all.slice(start, sides === "left" ? undefined : all.findLastIndex(isKept) + 1).join("");
}

/** Go changes each character alone, and never into several. */
function inCase(change: (text: string) => string) {
  return function (this: Meter, text: string): string {
    if (!/\P{ASCII}/u.test(text)) return change(text);
    this.charge(text.length);
    return Array.from(text, (char) => (change(char).length === char.length ? change(char) : char)).join("");
  };
}

export const toUpper = inCase((text) => text.toUpperCase());
export const toLower = inCase((text) => text.replace("İ", "i").toLowerCase());

/** `$1`, `${1}`, `$name` or `$$`. */
const GROUP = /\$(?:\$|(\w+)|\{(\w+)\})/g;

function replacer({ expands }: { expands: boolean }) {
  return function (this: Meter, pattern: string, source: unknown, replacement: unknown): string {
    const [regex, text, template] = [regexOf(pattern, this), scalarText(source), scalarText(replacement)];
    const named = regex.namedGroups() as Record<string, number>;
    let [result, end] = ["", 0];
    for (const match of matchesIn(text, regex, this)) {
      const expand = (_: string, bare?: string, name = bare) => {
        if (name === undefined) return "$";
        const index = /^(0|[1-9]\d*)$/.test(name) ? Number(name) : fieldOf(named, name);
        const group = index !== undefined && index <= regex.groupCount() ? (match.group(index) ?? "") : "";
        this.charge(1 + group.length * CHARACTER_COST);
        return group;
      };
      this.charge(template.length * CHARACTER_COST);
      result += text.slice(end, match.start()) + (expands ? template.replace(GROUP, expand) : template);
      end = match.end();
    }
    return result + text.slice(end);
  };
}

export const strings: Functions = {
  "compare(string, string)": order,
  "equal_fold(string, string)"(a: string, b: string) {
    return toLower.call(this, toUpper.call(this, a)) === toLower.call(this, toUpper.call(this, b));
  },
  "to_upper(string)": toUpper,
  "to_lower(string)": toLower,
  "to_boolean(string)": (text: string) =>
    /^(true|false)$/i.test(text) ? text.length === 4 : fail(`${quoted(text)} is neither true nor false`),
  "replace(string, string, string, number)": replace,
  "replace_all(string, string, string)": replace,
  "split(string, string)": split,
  "trim(string, string)": trim,
  "trim_prefix(string, string)": (text: string, prefix: string) =>
    text.slice(text.startsWith(prefix) ? prefix.length : 0),
  "truncate(string, number)": (text: string, length: number) => Array.from(text).slice(0, Math.max(length, 0)).join(""),
  "path_canonicalize(string)": (path: string) => path && posix.normalize(path).replace(/(?<=.)\/$/s, ""),
  "pattern_match(string, string|number)"(pattern: string, value: unknown) {
    const text = scalarText(value);
    this.charge(wildcardCost(pattern, text));
    return matchesWildcard(pattern, text);
  },
  "regex_match(string, string|number)"(pattern: string, value: unknown) {
    return matches.call(this, scalarText(value), pattern);
  },
  "regex_replace_all(string, string|number, string|number)": replacer({ expands: true }),
  "regex_replace_all_literal(string, string|number, string|number)": replacer({ expands: false }),
  "random(string)": random,
};
