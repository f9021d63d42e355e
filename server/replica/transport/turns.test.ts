import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { Turns } from "./turns.ts";

test("bodies are let in, in order, while their values fit, and one that never would goes alone", async () => {
  const turns = new Turns();
  const started: number[] = [];
  for (const values of [400_000, 500_000, 2_000_000, 30_000]) void turns.take(values).then(() => started.push(values));
  const after = async (...released: number[]) => {
    for (const values of released) turns.release(values);
    await setImmediate();
    return started.splice(0);
  };
  expect(await after()).toEqual([400_000, 500_000]);
  expect(await after(400_000)).toEqual([]);
  expect(await after(500_000)).toEqual([2_000_000]);
  expect(await after(2_000_000)).toEqual([30_000]);
});
