import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { Batch, BATCH_SIZE } from "./batch.ts";

function joinAll(batch, count) {
  const started = [];
  for (let call = 0; call < count; call++) void batch.join().then(() => started.push(call));
  return started;
}

const endOfStep = () => new Promise((resolve) => process.nextTick(resolve));

test.each([1, 3])("%i calls of one turn wait for its end and no longer, and keep their order", async (count) => {
  const batch = new Batch();
  for (const _ of ["the first batch", "the next"]) {
    const started = joinAll(batch, count);
    await endOfStep();
    expect(started).toEqual([]);
    await nextTurn();
    expect(started).toEqual([0, 1, 2].slice(0, count));
  }
});

test("a turn takes one batch, and the calls after it follow in order", async () => {
  const count = 2 * BATCH_SIZE + 2;
  const started = joinAll(new Batch(), count);
  for (const expected of [BATCH_SIZE, 2 * BATCH_SIZE, count]) {
    await nextTurn();
    expect(started).toEqual([...Array(expected).keys()]);
  }
});
