import { expect, type TestContext } from "vitest";
import { burst, emptyTally, whileWriting, WRITERS, type Tally } from "../../test/load/writers.ts";
import { EVERY_WRITE } from "./writes.ts";

export { burst, emptyTally, type Tally };

declare module "vitest" {
  interface TaskMeta {
    tally?: { writes: number; refused: number; failed: number };
  }
}

export function underLoad(disrupt: (tally: Tally) => Promise<unknown>, writes = EVERY_WRITE): Promise<Tally> {
  return whileWriting(writes, disrupt);
}

/** Puts the test in the table that the suite prints at its end. */
export function record({ task }: TestContext, { writes, refused, failures }: Tally): void {
  task.meta.tally = { writes, refused, failed: failures.length };
}

export async function expectNoFailedWrite(
  context: TestContext,
  disrupt: (tally: Tally) => Promise<unknown>,
  writes = EVERY_WRITE,
): Promise<Tally> {
  const tally = await underLoad(disrupt, writes);
  record(context, tally);
  expect(tally.failures.slice(0, 5), `${tally.failures.length} of ${tally.writes} writes failed`).toEqual([]);
  expect(tally.writes).toBeGreaterThan(WRITERS);
  return tally;
}

/** Lets the writers get that much further. */
export async function moreWrites(tally: Tally, count: number): Promise<void> {
  const goal = tally.writes + count;
  await expect.poll(() => tally.writes).toBeGreaterThanOrEqual(goal);
}
