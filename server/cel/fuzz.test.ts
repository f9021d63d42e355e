import fc from "fast-check";
import { expect, test } from "vitest";
import { CelError, extensions, kubernetes, mutation } from "./cel.ts";
import { generateExpressions, POD } from "./testing/expressions.ts";

const environment = kubernetes.extend({
  libraries: [...extensions, mutation],
  variables: { object: "dyn", oldObject: "dyn" },
});

/** A value, or an error with a place in the text. Anything else is thrown. */
function outcomeOf(source: string, isChecked = true): string {
  try {
    expect(environment.compile(source, { isChecked }).evaluate({ object: POD, oldObject: null })).toBeDefined();
    return "a value";
  } catch (error) {
    if (!(error instanceof CelError)) throw error;
    expect(error.message).toMatch(/^\d+:\d+: (?!a value is too large)/);
    expect(error.at).toBeLessThanOrEqual(source.length);
    return error.reason;
  }
}

const PIECES = String.raw`( ) [ ] { } . .? , : ? ! - + * / % == < && || in " ' """ \ b r 0x 1 1u 1e .5 // null true object x has all map Object constructor __proto__`;
const piece = fc.oneof(
  fc.constantFrom(...PIECES.split(" "), " ", "\n", "`"),
  fc.string({ unit: "binary", maxLength: 1 }),
);
const valid = fc.constantFrom(...generateExpressions(1000, 7));
const damaged = fc
  .tuple(valid, fc.nat(60), fc.nat(3), piece)
  .map(([source, at, length, text]) => source.slice(0, at) + text + source.slice(at + length));

test.for([
  ["pieces of syntax", fc.array(piece, { maxLength: 12 }).map((pieces) => pieces.join(""))],
  ["a damaged expression", damaged],
] as const)("any text made of %s gives a value or a positioned error", ([, texts]) => {
  fc.assert(
    fc.property(texts, fc.boolean(), (source, isChecked) => void outcomeOf(source, isChecked)),
    { seed: 1, numRuns: 2000 },
  );
});

test.for([
  ["brackets", "(".repeat(50_000), "nested more than 250 deep"],
  ["lists", `${"[".repeat(251)}1${"]".repeat(251)}`, "nested more than 250 deep"],
  ["conditionals", `${"true ? 1 : ".repeat(5000)}1`, "nested more than 250 deep"],
  ["a sum", `${"1 + ".repeat(20_000)}1`, "nested more than 250 deep"],
  ["fields", `object${".a".repeat(40_000)}`, "nested more than 250 deep"],
  ["text", `"${"a".repeat(100_000)}"`, "more than 100000 characters"],
  ["digits", "9".repeat(99_000), "too large"],
  ["a name", "a".repeat(99_000), "there is no variable"],
  [
    "regular expressions",
    Array.from({ length: 100 }, (_, index) => `"".matches("${index}${"a{999}".repeat(19)}")`).join("||"),
    "cost budget",
  ],
  ["negations", `${"!".repeat(99_000)}true`, "a value"],
  ["alternatives", `${"false || ".repeat(10_000)}true`, "a value"],
  ["nesting that is allowed", `${"[1].all(x, ".repeat(240)}true${")".repeat(240)}`, "a value"],
])("a great length of %s is answered", ([, source, outcome]) => {
  expect(outcomeOf(source)).toContain(outcome);
});
