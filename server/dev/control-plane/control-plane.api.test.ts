import { expect, onTestFinished, test } from "vitest";
import { kinds } from "../../kube/kinds.ts";
import { startControlPlane } from "./control-plane.ts";

// Two at once, as when two test files run side by side.

test("control planes that start together share nothing, and one outlives the other", async () => {
  const [first, second] = await Promise.all([startControlPlane(), startControlPlane()]);
  onTestFinished(first.stop);
  onTestFinished(second.stop);

  await first.client.create(kinds.Namespace, { metadata: { name: "mine" } });
  expect(await second.client.get(kinds.Namespace, { name: "mine" })).toBeUndefined();

  await first.stop();
  const created = await second.kubectl(["create", "namespace", "mine"]);
  expect(created.code).toBe(0);
});
