import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Drain } from "./drain.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** When the drain ends, if a call comes at each of these seconds. */
async function closingTime(calls) {
  const drain = new Drain({ quiet: 5000, ceiling: 25_000 });
  const startedAt = Date.now();
  for (const second of calls) setTimeout(() => drain.noteCall(), second * 1000);
  const closed = drain.run().then(() => (Date.now() - startedAt) / 1000);
  await vi.runAllTimersAsync();
  return closed;
}

test.each([
  ["with no calls, after the quiet period", [], 5],
  ["a quiet period after the last call", [1, 4, 8], 13],
  ["at the ceiling if calls never stop", [4, 8, 12, 16, 20, 24, 28], 25],
])("a drain ends %s", async (_, calls, seconds) => {
  expect(await closingTime(calls)).toBe(seconds);
});
