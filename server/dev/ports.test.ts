import { setMaxListeners } from "node:events";
import { expect, test } from "vitest";
import { testSignal } from "../../test/scratch.ts";
import { reservePort } from "./ports.ts";

test("never gives out a reserved port again, though nothing listens on it yet", async () => {
  const signal = testSignal();
  setMaxListeners(0, signal);
  // Unreserved, 200 random picks from the range would collide 98 times in 100.
  const ports = new Set();
  for (let count = 0; count < 200; count++) ports.add(await reservePort(signal));
  expect(ports.size).toBe(200);
});
