import { randomBytes } from "node:crypto";
import { expect, type TestContext } from "vitest";
import { messageOf } from "../../server/support/errors.ts";
import { fieldsOf } from "../../server/support/json.ts";
import { EVERY_WRITE, verdictOf, type Write } from "./writes.ts";

const WRITERS = 8;

export interface Tally {
  writes: number;
  refused: number;
  failures: { at: number; write: string; problem: string }[];
}

export const emptyTally = (): Tally => ({ writes: 0, refused: 0, failures: [] });

declare module "vitest" {
  interface TaskMeta {
    tally?: { writes: number; refused: number; failed: number };
  }
}

/** Runs `disrupt` while the writers write as fast as they are answered. They never retry. */
export async function underLoad(disrupt: (tally: Tally) => Promise<unknown>, writes = EVERY_WRITE): Promise<Tally> {
  const tally = emptyTally();
  const stop = new AbortController();
  const writers = Array.from({ length: WRITERS }, (_, index) => keepWriting(index, writes, tally, stop.signal));
  try {
    await disrupt(tally);
  } finally {
    stop.abort();
    await Promise.all(writers);
  }
  return tally;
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

/** Sends that many of each write, all at once. */
export async function burst(writes: Write[], copies: number, tally: Tally): Promise<void> {
  const all = Array.from({ length: copies }, () => writes).flat();
  await Promise.all(all.map((write, index) => attempt(write, `burst-${index}`, tally)));
}

async function attempt(write: Write, writer: string, tally: Tally): Promise<void> {
  const fail = (problem: string) => tally.failures.push({ at: Date.now(), write: write.name, problem });
  try {
    const reply = await write.send(`w${randomBytes(6).toString("hex")}`, writer);
    const verdict = verdictOf(reply);
    if (!write.expected.includes(verdict))
      fail(`${verdict} (${reply.status}): ${String(fieldsOf(reply.body).message)}`);
    else if (verdict === "refused") tally.refused++;
  } catch (error) {
    fail(messageOf(error));
  }
  tally.writes++;
}

async function keepWriting(index: number, writes: Write[], tally: Tally, signal: AbortSignal): Promise<void> {
  for (let turn = index; !signal.aborted; turn++) {
    await attempt(writes[turn % writes.length]!, `writer-${index}`, tally);
  }
}
