import { expect, test } from "vitest";
import { DOMAINS } from "../server/features/hostnames/model/resources.ts";
import { kinds } from "../server/kube/kinds.ts";
import { PROBE_NAMESPACE, SYSTEM_NAMESPACE } from "../test/names.ts";
import { client, inSystem, kubectl } from "./support/cluster.ts";
import { mutating, registeredPaths, validating } from "./support/configurations.ts";
import { expectNoFailedWrite, moreWrites } from "./support/load.ts";
import { apply, uninstall } from "./support/overlay.ts";
import { settled } from "./support/pods.ts";
import { PRODUCTION, WITH_RULES } from "./support/variants.ts";
import { EITHER_VERDICT } from "./support/writes.ts";

test("`kubectl delete -k`, which leaves the Domains and no entry", async (context) => {
  await expectNoFailedWrite(
    context,
    async (tally) => {
      await moreWrites(tally, 200);
      await uninstall(WITH_RULES);
    },
    EITHER_VERDICT,
  );
  expect(await mutating()).toBeUndefined();
  expect(await validating()).toBeUndefined();
  for (const name of [SYSTEM_NAMESPACE, PROBE_NAMESPACE])
    expect(await client.get(kinds.Namespace, { name })).toBeUndefined();
  expect(await kubectl("get", "clusterroles,clusterrolebindings,priorityclasses,flowschemas", "-o=name")).not.toContain(
    "gatehouse",
  );
  expect((await client.list(DOMAINS)).map(({ metadata }) => metadata.name)).toEqual(
    expect.arrayContaining(["bank", "shop"]),
  );
});

test("a first install of the production overlay, until its gate Job completes", (context) =>
  expectNoFailedWrite(
    context,
    async (tally) => {
      await apply(PRODUCTION);
      await inSystem("wait", "job", "--all", "--for=condition=Complete", "--timeout=3m");
      expect(await registeredPaths()).toContain("/validate/ingresses.networking.k8s.io");
      await settled(3);
      await moreWrites(tally, 200);
    },
    EITHER_VERDICT,
  ));

test("applying the overlay again changes nothing", async () => {
  const resources =
    "deployments,jobs,poddisruptionbudgets,mutatingwebhookconfigurations,validatingwebhookconfigurations";
  const generations = () => inSystem("get", resources, "-o=custom-columns=:metadata.uid,:metadata.generation");
  const before = await generations();
  const report = await apply(PRODUCTION);
  // kubectl sends a budget's selector on every apply, and calls that "configured". Its generation tells the truth.
  const changed = report.split("\n").filter((line) => line && !line.endsWith(" unchanged"));
  expect(changed.filter((line) => !line.startsWith("poddisruptionbudget"))).toEqual([]);
  expect(await generations()).toBe(before);
});
