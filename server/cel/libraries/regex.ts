// RE2, which takes time in proportion to the pattern's size times the text's length, and is charged so.
import { createRequire } from "node:module";
import type { RE2JS } from "re2js";
import { fail, quoted } from "../errors.ts";
import type { Library } from "../library.ts";
import type { Evaluation } from "../run/evaluation.ts";
import { literalText, type Node } from "../syntax/tree.ts";
import type { Int } from "../values/numbers.ts";
import type { Meter } from "../values/value.ts";

const MAX_PATTERN_LENGTH = 10_000;
/** Counted repeats multiply a pattern: `a{1000}` has 1,000 instructions. */
const MAX_INSTRUCTIONS = 20_000;
const MAX_CACHED_INSTRUCTIONS = 200_000;
/** What a pattern holds besides its instructions, counted in them. */
const PATTERN_OVERHEAD = 200;
/** For each instruction and character. Kubernetes charges as much for each character of the pattern. */
const STEP_COST = 0.025;
const COMPILE_COST = 20;
/** A class such as `\pL` is one instruction with hundreds of ranges. */
const UNICODE_CLASS_SIZE = 5;

let engine: typeof RE2JS | undefined;
const cache = new Map<string, RE2JS>();
let cachedInstructions = 0;

/** From the cache, or else compiled, with the engine loaded on first use. */
export function regexOf(pattern: string, meter: Meter): RE2JS {
  const known = cache.get(pattern);
  if (known) return known;
  const size = pattern.length > MAX_PATTERN_LENGTH ? Infinity : expandedSizeOf(pattern);
  if (size > MAX_INSTRUCTIONS) fail(`the regular expression ${quoted(pattern)} is too large`);
  meter.charge(COMPILE_COST * size);
  engine ??= (createRequire(import.meta.url)("re2js") as typeof import("re2js")).RE2JS;
  try {
    const compiled = engine.compile(pattern);
    cachedInstructions += size + PATTERN_OVERHEAD;
    if (cachedInstructions > MAX_CACHED_INSTRUCTIONS) {
      cache.clear();
      cachedInstructions = size;
    }
    cache.set(pattern, compiled);
    return compiled;
  } catch (error) {
    return fail(`${quoted(pattern)} is no regular expression: ${(error as Error).message.slice(0, 200)}`);
  }
}

/** About how many instructions a pattern has, found without the work of compiling them. */
function expandedSizeOf(pattern: string): number {
  const outer: number[] = [];
  let [size, last] = [0, 0];
  for (const [token, least, most] of pattern.matchAll(
    /\\[xpP]\{\w*\}|\\.|\[(?:\\.|[^\]\\[])+\]|\{(\d+)(?:,(\d*))?\}|./gs,
  )) {
    if (token === "(") {
      outer.push(size);
      size = last = 0;
    } else if (token === ")") [size, last] = [size + (outer.pop() ?? 0), size];
    else if (least) size += last * Math.min(Number(most || least), 1000);
    else {
      last = /\\p/i.test(token) ? UNICODE_CLASS_SIZE * token.split(/\\p/i).length : 1;
      size += last;
    }
  }
  return outer.reduce((sum, one) => sum + one, size);
}

const searchCost = (regex: RE2JS, length: number) => 5 + regex.programSize() * (length + 1) * STEP_COST;

export function matches(this: Meter, text: string, pattern: string): boolean {
  const regex = regexOf(pattern, this);
  this.charge(searchCost(regex, text.length));
  return regex.test(text);
}

/** The matcher, as it stands at each match in turn. */
export function* matchesIn(text: string, regex: RE2JS, meter: Meter): Generator<ReturnType<RE2JS["matcher"]>> {
  const matcher = regex.matcher(text);
  let end = -1;
  for (let from = 0; from <= text.length;) {
    // Each search can read to the end of the text before it settles for a short match.
    meter.charge(searchCost(regex, text.length - from));
    if (!matcher.find(from)) break;
    // Go drops an empty match that touches the one before it.
    if (matcher.end() !== end) yield matcher;
    end = matcher.end();
    from = end > matcher.start() ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
  }
}

function findAll(this: Evaluation, text: string, pattern: string, limit: Int = -1): string[] {
  const regex = regexOf(pattern, this);
  const found: string[] = [];
  if (limit === 0) return found;
  for (const match of matchesIn(text, regex, this)) if (found.push(match.group() ?? "") === limit) break;
  return found;
}

export function checkPattern([, node]: readonly Node[], meter: Meter): void {
  const pattern = literalText(node);
  if (pattern !== undefined) regexOf(pattern, meter);
}

export const regex: Library = {
  name: "regex",
  functions: {
    "<string>.find(string) -> string"(text: string, pattern: string) {
      return findAll.call(this, text, pattern, 1)[0] ?? "";
    },
    "<string>.findAll(string) -> list<string>": findAll,
    "<string>.findAll(string, int) -> list<string>": findAll,
  },
  literalChecks: { find: checkPattern, findAll: checkPattern },
};
