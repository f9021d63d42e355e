import { afterAll, beforeAll, expect, test } from "vitest";
import { race } from "../../../../test/hostnames/race.ts";
import { startRig } from "../../../../test/hostnames/rig.ts";
import { LOOPBACK } from "../../../dev/ports.ts";

// The short form of `npm run bench -- race`.

const SEED = 1;

let rig;
beforeAll(async () => {
  rig = await startRig(3);
});
afterAll(() => rig?.stop());

test.for([
  ["plain", 12],
  ["two-leaders", 12],
  ["delayed-watch", 10],
  ["deletion", 10],
])("%s: no hostname is admitted for two namespaces, and every round has a winner", async ([variant, rounds]) => {
  const tally = await race(rig, variant, rounds, SEED);
  expect(tally).toMatchObject({ rounds, shared: [], unfinished: [] });
  expect(tally.admitted).toBeGreaterThanOrEqual(rounds);
  expect(tally.refused).toBeGreaterThanOrEqual(rounds);
  if (variant === "deletion") expect(tally.slippedIn).toBeGreaterThan(0);
});

test("every replica admitted and refused some of the race's writes", async () => {
  for (const { metricsPort } of rig.replicas) {
    const metrics = await (await fetch(`http://${LOOPBACK}:${metricsPort}/metrics`)).text();
    // Every series is there from the start, at 0, and probes are not counted.
    const counted = metrics.split("\n").filter((line) => /^gatehouse_reviews_total\{.*\} [1-9]/.test(line));
    expect(counted.join("\n")).toContain('"admitted"');
    expect(counted.join("\n")).toContain('"refused"');
  }
});
