// What the API server takes in a condition. It refuses an entry whose condition is too long or too deep, and it
// refuses a write on which a condition costs too much.

/** Half of what its parser takes: each API server compiles the text in the path of the first write that needs it. */
const MOST_CHARACTERS = 50_000;

/** The parser stops at 250, and it also counts each field and call in a chain. */
const MOST_BRACKETS = 100;

/** The limit is a million. The rest is for what is outside loops, of which a regex of namespaces is the dearest. */
const MOST_COST = 900_000;

/** What a character in a loop costs for each item. The dearest in the library is a test of a long image's prefix. */
const COST_PER_CHARACTER = 1.5;

/** The longest list that a `skipIf` is expected to walk, apart from a Pod's containers. */
const MOST_ITEMS = 64;

/** What the compiled rules of one entry may take of those. The rest is for the library's and the modules' `skipIf`. */
export const COMPILED_BUDGET = { characters: 40_000, cost: 500_000 };

const LOOP = /\.(all|exists|exists_one|existsOne|filter|map|transform\w+|sortBy)\(/;

/** A regex costs a fortieth of its length times its text's, and the library tests images of up to 400 characters. */
const IMAGE_REGEX = /(?<=\.image\.matches\(")\^[^"]*/g;
const COST_PER_REGEX_CHARACTER = 10;

/** An estimate, from the text alone, of what the expression costs for each item of the lists that it walks. */
export function costPerItem(expression: string): number {
  if (!LOOP.test(expression)) return 0;
  const regexes = expression.match(IMAGE_REGEX)?.join("") ?? "";
  return expression.length * COST_PER_CHARACTER + regexes.length * COST_PER_REGEX_CHARACTER;
}

/** The cost that is left after loops of that cost for each item. It is negative if they may not be evaluated. */
export const costLeftAfter = (perItem: number) => MOST_COST - perItem * MOST_ITEMS;

export function canBeParsed(expression: string): boolean {
  if (expression.length > MOST_CHARACTERS) return false;
  let depth = 0;
  for (let index = 0; index < expression.length && depth <= MOST_BRACKETS; index++) {
    if (expression[index] === "(") depth++;
    else if (expression[index] === ")") depth--;
  }
  return depth <= MOST_BRACKETS;
}

export const isAffordable = (expression: string) =>
  canBeParsed(expression) && costLeftAfter(costPerItem(expression)) >= 0;
