import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { Turns } from "./turns.ts";

function rig() {
  const clock = { now: 0 };
  const turns = new Turns(() => clock.now);
  const log = [];
  async function work(account: string, ms: number) {
    if (!(await turns.take(account))) return false;
    // What follows from a settled promise is charged too.
    await Promise.resolve();
    clock.now += ms;
    log.push(account);
    return true;
  }
  return { clock, work, log };
}

test("a namespace that always has work gets a tenth of the thread, after a burst of a second", async () => {
  const { clock, work, log } = rig();
  while (clock.now < 100_000) if (!(await work("greedy", 10))) clock.now += 10;
  expect(log.length * 10).toBeGreaterThan(10_000);
  expect(log.length * 10).toBeLessThanOrEqual(11_010);
  expect(await work("other", 10)).toBe(true);
});

test("a backlog delays another namespace by one piece, and other work runs between pieces", async () => {
  const { work, log } = rig();
  const backlog = Array.from({ length: 1000 }, () => work("greedy", 10));
  const other = work("other", 10);
  await setImmediate();
  expect(log).toEqual(["greedy"]);
  await other;
  expect(log.indexOf("other")).toBeLessThanOrEqual(2);
  expect((await Promise.all(backlog)).filter(Boolean).length).toBeLessThan(120);
});
