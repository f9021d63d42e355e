import { describe, expect, test } from "vitest";
import { pathOf } from "../server/kube/client.ts";
import { kinds } from "../server/kube/kinds.ts";
import { SYSTEM_NAMESPACE } from "../test/names.ts";
import { client, gate } from "./support/cluster.ts";
import { expectNoFailedWrite, moreWrites, record, underLoad } from "./support/load.ts";
import { apply, CONTAINER, type Variant } from "./support/overlay.ts";
import { podNames, podStates, restarts, settled, signal } from "./support/pods.ts";

test("evicting both replicas at once, which the budget stops", (context) =>
  expectNoFailedWrite(context, async () => {
    const replies = await Promise.all((await podNames("webhook")).map(evict));
    expect(replies.map(({ status }) => status)).toEqual(expect.arrayContaining([201, 429]));
    await settled();
  }));

describe("the old replicas serve on, and the gate exits 1, during", () => {
  test("a rollout of a broken Config", (context) =>
    expectNoFailedWrite(context, () =>
      expectStall({ config: { rules: { "no-such-rule": { mode: "enforce" } } } }, /Error|CrashLoopBackOff/),
    ));

  test("a rollout of a missing image", (context) => {
    const webhookPatch = [
      { op: "replace", path: `${CONTAINER}/image`, value: "gatehouse-missing:0" },
      { op: "add", path: `${CONTAINER}/imagePullPolicy`, value: "Never" },
    ];
    return expectNoFailedWrite(context, () => expectStall({ webhookPatch }, /ErrImageNeverPull/));
  });
});

test("SIGKILL of one replica, after which failures stop within 3 s", async (context) => {
  let killedAt = 0;
  const tally = await underLoad(async (progress) => {
    await moreWrites(progress, 500);
    const [victim = ""] = await podNames("webhook");
    killedAt = await signal(victim, "SIGKILL");
    await expect.poll(restarts).toBe(1);
    await settled();
    await moreWrites(progress, 500);
  });
  record(context, tally);
  const delays = tally.failures.map(({ at }) => at - killedAt);
  await context.annotate(`writes failed this many ms after the kill: ${delays.join(", ") || "none"}`);
  expect(tally.failures.filter(({ at }) => at - killedAt > 3000)).toEqual([]);
});

function evict(name: string) {
  const metadata = { namespace: SYSTEM_NAMESPACE, name };
  const body = { apiVersion: "policy/v1", kind: "Eviction", metadata };
  return client.send({ method: "POST", path: pathOf(kinds.Pod, metadata, "eviction"), body });
}

async function expectStall(broken: Variant, reason: RegExp) {
  const serving = await podNames("webhook");
  await apply(broken);
  await expect.poll(() => podStates("webhook")).toEqual([expect.stringMatching(reason), "ready", "ready"]);

  const { code, stdout, stderr } = await gate("--timeout", "3s");
  expect(code).toBe(1);
  expect(stdout + stderr).toMatch(/rollout/i);

  await apply();
  await settled();
  expect(await podNames("webhook")).toEqual(serving);
}
