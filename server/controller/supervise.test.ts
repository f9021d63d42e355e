import { expect, test } from "vitest";
import { inBackground } from "../../test/duties.ts";
import { silentLogger } from "../support/log.ts";
import { aborted } from "../support/time.ts";
import { supervise } from "./supervise.ts";

test("a duty that throws starts again, and what its failed run had started is stopped", async () => {
  const runs = [];
  const duty = async (signal) => {
    runs.push(signal);
    if (runs.length < 3) throw new Error("broken");
    await aborted(signal);
  };
  const stop = inBackground(supervise(duty, silentLogger()));

  await expect.poll(() => runs.map((signal) => signal.aborted)).toEqual([true, true, false]);
  await stop();
  expect(runs.map((signal) => signal.aborted)).toEqual([true, true, true]);
});
