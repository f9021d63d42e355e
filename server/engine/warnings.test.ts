import { expect, test } from "vitest";
import { fitWarnings } from "./warnings.ts";

const group = (source: string, count: number, length: number) => ({
  source,
  count,
  lines: Array.from({ length: Math.min(count, 100) }, (_, index) => `${index}${"x".repeat(length)} [${source}/code]`),
});

test("warnings that fit are left whole", () => {
  const long = group("a", 2, 900);
  expect(fitWarnings([long], 2000)).toEqual(long.lines);
});

test("of those that do not, each source is heard, each line keeps its code, and the rest are counted", () => {
  const warnings = fitWarnings([group("a", 700, 900), group("b", 3, 10), group("c", 5, 900)], 1300);
  expect(warnings.map((line) => line.slice(-8))).toEqual(
    ["a", "a", "b", "b", "c"].map((source) => `[${source}/code]`).concat("4 from c"),
  );
  expect(warnings.at(-1)).toBe("and 703 more: 698 from a, 1 from b, 4 from c");
  expect(Math.max(...warnings.map(({ length }) => length))).toBe(256);
  expect(warnings.join("").length).toBeLessThanOrEqual(1300);
});
