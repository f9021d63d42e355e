import { expect, test } from "vitest";
import { after, catching, someInTurn } from "./eventually.ts";

const fail = () => {
  throw new Error("no");
};

test("work that waits for nothing makes no promise", () => {
  expect(after(1, (one) => one + 1)).toBe(2);
  expect(catching(fail, String)).toBe("Error: no");
  expect(someInTurn([1, 2], (item) => item === 2)).toBe(true);
});

test("work that waits goes on where it stopped", async () => {
  expect(await catching(async () => fail(), String)).toBe("Error: no");
  const seen = [];
  const isThird = (item) => after(item === 2 ? Promise.resolve() : undefined, () => seen.push(item) === 3);
  expect(await someInTurn([1, 2, 3, 4], isThird)).toBe(true);
  expect(seen).toEqual([1, 2, 3]);
});
