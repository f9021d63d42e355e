// Offsets count code points.
import { fail } from "../errors.ts";
import type { Library } from "../library.ts";
import type { Evaluation } from "../run/evaluation.ts";
import { CHARACTER_COST } from "../values/compare.ts";
import type { Int } from "../values/numbers.ts";
import { mismatch, type Value } from "../values/value.ts";
import { lengthOf } from "./standard.ts";

/** The offset in UTF-16 units of the code point at an index, which may be the one past the last. */
function offsetOf(text: string, index: Int): number {
  const length = lengthOf(text);
  if (index < 0 || index > length) fail(`index out of range: ${index}`);
  if (length === text.length) return Number(index);
  let offset = 0;
  for (let count = 0; count < index; count++) offset += (text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
  return offset;
}

const indexAt = (text: string, offset: number) => (offset < 0 ? -1 : lengthOf(text.slice(0, offset)));

function indexOf(text: string, part: string, from: Int = 0): Int {
  if (part === "") return from;
  return from >= lengthOf(text) ? -1 : indexAt(text, text.indexOf(part, offsetOf(text, from)));
}

function lastIndexOf(this: Evaluation, text: string, part: string, from?: Int): Int {
  if (part === "") return from ?? lengthOf(text);
  if (from !== undefined && from >= lengthOf(text)) return -1;
  // V8 searches backwards by comparing at every offset.
  this.charge(text.length * part.length * CHARACTER_COST ** 2);
  return indexAt(text, text.lastIndexOf(part, from === undefined ? undefined : offsetOf(text, from)));
}

function substring(text: string, start: Int, end: Int = lengthOf(text)): string {
  const [from, to] = [offsetOf(text, start), offsetOf(text, end)];
  return from > to ? fail(`the substring starts at ${start}, after its end at ${end}`) : text.slice(from, to);
}

/** At most `limit` parts, the last with all the rest. A negative limit is none. */
function limited(parts: string[], separator: string, limit: Int): string[] {
  if (limit < 0 || limit >= parts.length) return parts;
  const whole = Number(limit) - 1;
  return whole < 0 ? [] : [...parts.slice(0, whole), parts.slice(whole).join(separator)];
}

const split = (text: string, separator: string, limit: Int = -1) =>
  limited(separator === "" ? Array.from(text) : text.split(separator), separator, limit);

function replace(this: Evaluation, text: string, old: string, replacement: string, count: Int = -1): string {
  const parts = old === "" ? ["", ...Array.from(text), ""] : text.split(old);
  return join.call(this, limited(parts, old, count < 0 ? -1 : Number(count) + 1), replacement);
}

function join(this: Evaluation, parts: Value[], separator = ""): string {
  const texts = parts.map((part) => (typeof part === "string" ? part : mismatch("a list of strings", part)));
  this.charge(texts.reduce((sum, { length }) => sum + length + separator.length + 1, 0) * CHARACTER_COST);
  return texts.join(separator);
}

/** Go's spaces, which are not quite JavaScript's. */
function trim(text: string): string {
  const isSpace = (index: number) => /\p{White_Space}/u.test(text.charAt(index));
  let [start, end] = [0, text.length];
  while (isSpace(start)) start++;
  while (end > start && isSpace(end - 1)) end--;
  return text.slice(start, end);
}

const ESCAPES = new Map(
  Object.entries({
    "\x07": "a",
    "\b": "b",
    "\f": "f",
    "\n": "n",
    "\r": "r",
    "\t": "t",
    "\v": "v",
    "\\": "\\",
    '"': '"',
  }),
);

export const quote = (text: string) =>
  `"${text.replace(/[\p{Cc}\\"]/gu, (char) => (ESCAPES.has(char) ? `\\${ESCAPES.get(char)}` : char))}"`;

export const strings: Library = {
  name: "strings",
  functions: {
    "<string>.charAt(int) -> string": (text: string, index: Int) => {
      const code = text.codePointAt(offsetOf(text, index));
      return code === undefined ? "" : String.fromCodePoint(code);
    },
    "<string>.indexOf(string) -> int": indexOf,
    "<string>.indexOf(string, int) -> int": indexOf,
    "<string>.lastIndexOf(string) -> int": lastIndexOf,
    "<string>.lastIndexOf(string, int) -> int": lastIndexOf,
    "<string>.lowerAscii() -> string": (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase()),
    "<string>.upperAscii() -> string": (text: string) => text.replace(/[a-z]+/g, (run) => run.toUpperCase()),
    "<string>.replace(string, string) -> string": replace,
    "<string>.replace(string, string, int) -> string": replace,
    "<string>.split(string) -> list<string>": split,
    "<string>.split(string, int) -> list<string>": split,
    "<string>.substring(int) -> string": substring,
    "<string>.substring(int, int) -> string": substring,
    "<string>.trim() -> string": trim,
    "<list<string>>.join() -> string": join,
    "<list<string>>.join(string) -> string": join,
    "strings.quote(string) -> string": quote,
  },
};
