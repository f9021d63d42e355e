// Writers that go through an API server as fast as they are answered, never retry, and check every verdict.
import { randomBytes } from "node:crypto";
import { pathOf, type KubeClient, type Reply } from "../../server/kube/client.ts";
import type { KubeObject, RawObject, Resource } from "../../server/kube/object.ts";
import { messageOf } from "../../server/support/errors.ts";
import { fieldsOf } from "../../server/support/json.ts";
import { pause } from "../../server/support/time.ts";

export const WRITERS = 8;

const AFTER_NO_ANSWER = 100;

export type Verdict = "admitted" | "refused" | "failed";

export interface Write {
  name: string;
  /** `label` has never been used before, so a write can bring a new hostname, which no matchCondition skips. */
  send: (label: string, writer: string) => Promise<Reply>;
  expected: Verdict[];
}

export interface FailedWrite {
  /** When it was sent and when it failed, by `Date.now()`. */
  sentAt: number;
  at: number;
  write: string;
  problem: string;
}

export interface Tally {
  writes: number;
  refused: number;
  failures: FailedWrite[];
}

export const emptyTally = (): Tally => ({ writes: 0, refused: 0, failures: [] });

export function dryRunOn(client: KubeClient, resource: Resource<KubeObject>, body: RawObject): Promise<Reply> {
  const path = pathOf(resource, { namespace: body.metadata?.namespace });
  return client.send({ method: "POST", path, query: { dryRun: "All" }, body });
}

/** A write that must be admitted, through a call that rejects if it is not. */
export function admittedWrite(name: string, send: (label: string, writer: string) => Promise<unknown>): Write {
  return {
    name,
    expected: ["admitted"],
    send: async (...given) => ({ status: 200, warnings: [], body: await send(...given) }),
  };
}

/** "Could not decide" is a failure, even though it reaches the client as a denial. */
export function verdictOf({ status, body }: Reply): Verdict {
  if (status < 300) return "admitted";
  const denied = /admission webhook "[^"]*gatehouse[^"]*" denied/.test(String(fieldsOf(body)["message"]));
  return denied && [403, 422].includes(status) ? "refused" : "failed";
}

export interface Pace {
  writers?: number;
  /** Milliseconds between one writer's writes, for a load that leaves the system under test some of the machine. */
  thinkTime?: number;
}

/** The writers send these writes in turn, until `stop`. */
export function startWriting(writes: Write[], { writers = WRITERS, thinkTime = 0 }: Pace = {}) {
  const tally = emptyTally();
  let isStopped = false;
  const running = Array.from({ length: writers }, async (_, index) => {
    for (let turn = index; !isStopped; turn++) {
      await attempt(writes[turn % writes.length]!, `writer-${index}`, tally);
      if (thinkTime > 0) await pause(thinkTime);
    }
  });
  async function stop(): Promise<void> {
    isStopped = true;
    await Promise.all(running);
  }
  return { tally, stop };
}

/** Runs `disrupt` while the writers send these writes in turn. */
export async function whileWriting(
  writes: Write[],
  disrupt: (tally: Tally) => Promise<unknown>,
  pace?: Pace,
): Promise<Tally> {
  const { tally, stop } = startWriting(writes, pace);
  try {
    await disrupt(tally);
  } finally {
    await stop();
  }
  return tally;
}

/** Sends that many of each write, all at once. */
export async function burst(writes: Write[], copies: number, tally: Tally): Promise<void> {
  const all = Array.from({ length: copies }, () => writes).flat();
  await Promise.all(all.map((write, index) => attempt(write, `burst-${index}`, tally)));
}

async function attempt(write: Write, writer: string, tally: Tally): Promise<void> {
  const sentAt = Date.now();
  const fail = (problem: string) => tally.failures.push({ sentAt, at: Date.now(), write: write.name, problem });
  try {
    const reply = await write.send(`w${randomBytes(6).toString("hex")}`, writer);
    const verdict = verdictOf(reply);
    if (!write.expected.includes(verdict))
      fail(`${verdict} (${reply.status}): ${String(fieldsOf(reply.body)["message"])}`);
    else if (verdict === "refused") tally.refused++;
  } catch (error) {
    fail(messageOf(error));
    // An API server that is down refuses connections in microseconds, and the writers would starve its restart.
    await pause(AFTER_NO_ANSWER);
  }
  tally.writes++;
}
