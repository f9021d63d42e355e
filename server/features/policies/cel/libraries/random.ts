// Random text that fits a regular expression.
import { randomInt } from "node:crypto";
import { fail, quoted } from "../../../../cel/errors.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import { fieldOf } from "../../../../support/json.ts";

/** A class, an escape, a group's start, a count, or any other character. */
const TOKEN = /\[(?:\\.|[^\]\\])+\]|\\.|\((?:\?:|\?P?<\w+>)?|\{\d+(?:,\d*)?\}|./gsu;
const COUNTS: Record<string, string> = { "*": "{0,}", "+": "{1,}", "?": "{0,1}" };
/** How many more than its least a count with no most may give. */
const MOST_EXTRA = 10;
const MOST_CHARACTERS = 1000;
const PRINTABLE = Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index));

type Generate = () => string;

const oneOf = <T>(choices: T[]) => choices[randomInt(choices.length)] as T;

export function random(this: Meter, pattern = "[0-9a-z]{8}"): string {
  const refuse = () => fail(`random cannot make text for ${quoted(pattern)}`);
  const tokens = (pattern.length <= MOST_CHARACTERS && pattern.match(TOKEN)) || refuse();
  this.charge(100 * tokens.length);

  const atom = (token: string): Generate => {
    if (token === "^" || token === "$") return () => "";
    if (token.startsWith("(")) {
      const group = alternatives();
      return tokens.shift() === ")" ? group : refuse();
    }
    const choices = /^[[\\.*+?]/.test(token) ? charactersOf(token) : [token];
    return choices.length > 0 ? () => oneOf(choices) : refuse();
  };

  const repeated = (generate: Generate): Generate => {
    const [next = ""] = tokens;
    const [, least, most = least] = /^\{(\d+)(?:,(\d*))?\}$/.exec(fieldOf(COUNTS, next) ?? next) ?? [];
    if (least !== undefined) tokens.shift();
    const [from, to] = [Number(least ?? 1), most === "" ? Number(least) + MOST_EXTRA : Number(most ?? 1)];
    if (from > to || to > MOST_CHARACTERS) refuse();
    return () => {
      this.charge(1 + 2 * to);
      return Array.from({ length: randomInt(from, to + 1) }, generate).join("");
    };
  };

  const alternatives = (): Generate => {
    const options: Generate[][] = [[]];
    while (tokens.length > 0 && tokens[0] !== ")") {
      const token = tokens.shift() ?? "";
      if (token === "|") options.push([]);
      else options.at(-1)?.push(repeated(atom(token)));
    }
    return () =>
      oneOf(options)
        .map((generate) => generate())
        .join("");
  };

  const generate = alternatives();
  return tokens.length === 0 ? generate() : refuse();
}

function charactersOf(atom: string): string[] {
  try {
    const expression = new RegExp(atom);
    return PRINTABLE.filter((character) => expression.test(character));
  } catch {
    return [];
  }
}
