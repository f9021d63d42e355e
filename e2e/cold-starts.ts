// Run by `npm run e2e -- --cold-starts N`. Each start is judged twice: when the gate passes, and when the rollouts end.
import { expect, test } from "vitest";
import { passGate } from "./support/cluster.ts";
import { registeredPaths } from "./support/configurations.ts";
import { burst, emptyTally, record, type Tally } from "./support/load.ts";
import { apply, purge } from "./support/overlay.ts";
import { rollout } from "./support/pods.ts";
import { ONE_FOR_EACH_PATH } from "./support/writes.ts";

const STARTS = Number(process.env.E2E_COLD_STARTS);
const WRITES_TO_EACH_PATH = 5;

const afterGate = emptyTally();
const afterRollout = emptyTally();

async function failuresInBurst(tally: Tally): Promise<number> {
  const before = tally.failures.length;
  await burst(ONE_FOR_EACH_PATH, WRITES_TO_EACH_PATH, tally);
  return tally.failures.length - before;
}

test.for(Array.from({ length: STARTS }, (_, index) => index + 1))("cold start %i", async (_, { annotate }) => {
  await purge();
  await apply();
  const [gated, ungated] = await Promise.all([
    passGate().then(() => failuresInBurst(afterGate)),
    Promise.all([rollout("webhook"), rollout("controller")]).then(() => failuresInBurst(afterRollout)),
  ]);
  await annotate(`${gated} failed after the gate, and ${ungated} after the rollouts`);
  // The path for RuleExceptions only warns, so no write can show by its verdict that it was called.
  const enforcing = (await registeredPaths()).filter((path) => path !== "/validate/ruleexceptions.gatehouse.dev");
  expect(enforcing).toHaveLength(ONE_FOR_EACH_PATH.length);
});

test("bursts after `kubectl rollout status`", async (context) => {
  record(context, afterRollout);
  const admitted = afterRollout.failures.filter(({ problem }) => problem.startsWith("admitted"));
  await context.annotate(`${admitted.length} of the failures were wrong admissions`);
  expect(afterRollout.writes).toBe(afterGate.writes);
});

test("bursts after `gatehouse gate`", (context) => {
  record(context, afterGate);
  expect(afterGate.failures).toEqual([]);
});
