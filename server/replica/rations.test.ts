import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ReadBudget } from "../kube/read-budget.ts";
import { sharedRations } from "./rations.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

/** The rations of a budget whose burst the namespace "busy" has used up. Each read gives its own number. */
function spent() {
  const budget = new ReadBudget();
  while (budget.take("busy"));
  let reads = 0;
  const rationFor = sharedRations(budget);
  return (namespace, key) => rationFor(namespace)(key, async () => ++reads);
}

test("writes share a read only if they ask for the same, and before it starts", async () => {
  const ask = spent();
  expect(await Promise.all([ask("busy", "a"), ask("busy", "b"), ask("busy", "a")])).toEqual([1, 2, 1]);
  expect(await ask("busy", "a")).toBe(3);
});

test("a busy namespace can book ten different reads, and another still reads at once", async () => {
  const ask = spent();
  const booked = Promise.all(Array.from({ length: 10 }, (_, index) => ask("busy", `key-${index}`)));
  await expect(ask("busy", "one-more")).rejects.toThrow("too many live reads at once");
  expect(await ask("quiet", "key-0")).toBe(1);
  expect(await booked).toHaveLength(10);
});
