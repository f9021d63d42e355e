// The bounds on what writers that are out of reads can ask of the API server.
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ReadBudget } from "../../../kube/read-budget.ts";
import type { LiveDomains } from "./live-domains.ts";
import { SharedReads } from "./shared-reads.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

function start(inNamespace = async () => ({})) {
  const live = { inNamespace, version: async () => "1" };
  return new SharedReads(live as unknown as LiveDomains, new ReadBudget());
}

/** The lists that are granted, when a hundred namespaces with that many Domains ask at once. */
const flood = (reads: SharedReads, count: number) =>
  Array.from({ length: 100 }, (_, index) => reads.spare(`team-${index}`, count)).filter((read) => read !== undefined);

test.for([
  [12, 8],
  [50, 3],
  [100, 2],
  [101, 0],
])("of namespaces with %i Domains, %i get a spare list at once", ([count, granted]) => {
  expect(flood(start(), count)).toHaveLength(granted);
});

test("a namespace whose list is waiting shares it, even when there is no room for another", () => {
  const reads = start();
  const [first] = flood(reads, 50);
  expect(reads.spare("team-0", 50)).toBe(first);
});

test("reads of the version leave less room for lists, and are made when there is none", async () => {
  const reads = start();
  for (let read = 0; read < 3; read++) await reads.version();
  expect(flood(reads, 12)).toHaveLength(7);
  expect(await reads.version()).toBe("1");
});

test("spare lists stop while many are unanswered, and start again afterwards", async () => {
  let answer;
  const answered = new Promise<object>((resolve) => (answer = resolve));
  const reads = start(() => answered);
  const lists = flood(reads, 0);
  vi.advanceTimersByTime(1000);
  expect(reads.spare("late", 0)).toBeUndefined();
  answer({});
  await Promise.all(lists);
  expect(reads.spare("late", 0)).toBeDefined();
});
