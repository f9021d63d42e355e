import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { readDocuments, readInFull } from "./document.ts";
import { kubectlScalar, standardScalar } from "./scalars.ts";
import { readSimple } from "./simple.ts";

const COUNT = Number(process.env.YAML_SAMPLES ?? 4000);

const key = fc.constantFrom("a", "b", "name", "example.com/team", "constructor", "x-1");
const scalar = fc.constantFrom("web", "a b", "a:b", "a#b", "--port=80", "/x", "$(A)", "", "1", "yes", -1, 0.5, null);
const { map } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, tie("map"), fc.array(fc.oneof(scalar, tie("map")), { maxLength: 3 })),
  map: fc.dictionary(key, tie("value"), { maxKeys: 3 }),
}));

// prettier-ignore
const SLIPS = [
  "", " ", "  ", "\t", "\n", "\n\n", "\n  ", "#", " #", "\n# c\n", ":", ": ", "-", "- ", "'", '"', "\\", "[]", "{}", ",",
  "&", "*", "!", "|", "?", "~", "é", "\x01", "\n---\n", "\n...\n", "\na: 1\n", "\non: 1\n", "\n010: 1\n", "\n__proto__: {}\n",
];
const edits = fc.array(fc.tuple(fc.nat(), fc.constantFrom(...SLIPS), fc.nat(2)), { maxLength: 2 });
const style = fc.record({ indentSeq: fc.boolean(), singleQuote: fc.boolean(), nullStr: fc.constantFrom("", "null") });

const texts = fc.tuple(map, style, edits).map(([value, options, slips]) => {
  let text = stringify(value, options);
  for (const [choice, slip, cut] of slips) {
    const at = choice % (text.length + 1);
    text = text.slice(0, at) + slip + text.slice(at + cut);
  }
  return text;
});

/** As text, so that the order of keys counts. */
function outcomeOf(read, text, plainScalar) {
  try {
    const documents = read(text, 5, { plainScalar, mergeOverrides: true });
    return JSON.stringify(documents.map((one) => [one.value, one.repeatedKeys, one.lineOf([]), one.lineOf(["b"])]));
  } catch (error) {
    return `${error.line}: ${error.message}`;
  }
}

test("the short cut changes no value, line or error", () => {
  const samples = fc.sample(texts, { seed: 1, numRuns: COUNT });
  for (const text of samples) {
    for (const plainScalar of [kubectlScalar, standardScalar]) {
      expect(outcomeOf(readDocuments, text, plainScalar), text).toBe(outcomeOf(readInFull, text, plainScalar));
    }
  }
  expect(samples.filter((text) => readSimple(text, kubectlScalar)).length).toBeGreaterThan(COUNT / 5);
});

test("the short cut leaves deep nesting to the reader that limits it", () => {
  const text = Array.from({ length: 1100 }, (_, depth) => `${" ".repeat(depth)}a:\n`).join("");
  expect(() => readDocuments(text, 1, { plainScalar: kubectlScalar, mergeOverrides: true })).toThrow(
    "nested more than 1000 deep",
  );
});
