import fc from "fast-check";
import { expect, test } from "vitest";
import { parseSharingEmptyItems } from "./empty-items.ts";

const parse = (json: string) => parseSharingEmptyItems(Buffer.from(json));

test("a list's empty items are one object", () => {
  expect(new Set(parse('{"a":[{},{},{}]}').a).size).toBe(1);
});

test("it reads what JSON.parse does", () => {
  const leaf = fc.constantFrom("{}", "[]", "0", "-0", "-1", "null", '"[{},{}]"', '"\\",{}"', '"\\\\"', '"-0"');
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 3 },
      leaf,
      fc.array(tie("json"), { maxLength: 4 }).map((items) => `[${items.join()}]`),
      tie("json").map((value) => `{"a":${String(value)}}`),
    ),
  }));
  fc.assert(
    fc.property(json, (text) => {
      expect(parse(text)).toEqual(JSON.parse(text));
    }),
    { seed: 3, numRuns: 500 },
  );
});
