import { join } from "node:path";
import { expect, test } from "vitest";
import { resource, type RawObject } from "../../server/kube/object.ts";
import { passGate } from "../support/cluster.ts";
import { registeredPaths } from "../support/configurations.ts";
import { expectNoFailedWrite, moreWrites } from "../support/load.ts";
import { apply, purge, type Variant } from "../support/overlay.ts";
import { podsOf, settled } from "../support/pods.ts";
import { claimDomains, deployment, TENANT } from "../support/tenant.ts";
import { dryRun, EVERY_WRITE, verdictOf, type Write } from "../support/writes.ts";

const release = process.env.E2E_RELEASE ?? "";
const example = (file: string) => join(release, "examples/rules", file);

/** What a team wrote for the last release. It changes nothing but the base and the image. */
const THEIRS: Variant = {
  modules: ["required-labels.ts", "allowed-registries.ts", "default-requests.ts"].map(example),
  resources: [example("rbac.yaml")],
  config: { rules: { "allowed-registries": { registries: ["registry.example.com"] } } },
};
const RELEASED: Variant = { ...THEIRS, release };

const createDeployment = (labels: Record<string, string>) =>
  dryRun(resource("apps/v1", "Deployment"), deployment("web", labels));

async function createPod(image: string) {
  const spec = { containers: [{ name: "app", image }] };
  const pod: RawObject = { apiVersion: "v1", kind: "Pod", metadata: { name: "web", namespace: TENANT }, spec };
  const reply = await dryRun(resource("v1", "Pod"), pod);
  if (verdictOf(reply) !== "admitted" || JSON.stringify(reply.body).includes('"cpu":"100m"')) return reply;
  throw new Error("admitted without the mutator's default requests");
}

const RULE_WRITES: Write[] = [
  { name: "a Deployment with a team", send: () => createDeployment({ team: "shop" }), expected: ["admitted"] },
  { name: "a Deployment with no team", send: () => createDeployment({}), expected: ["refused"] },
  { name: "a Pod from our registry", send: () => createPod("registry.example.com/web"), expected: ["admitted"] },
  { name: "a Pod from another registry", send: () => createPod("web"), expected: ["refused"] },
];

const images = async () => (await podsOf("webhook")).map(({ spec }) => spec?.containers[0]?.image);
const sharedPaths = async () => (await registeredPaths()).filter((path) => path.startsWith("/shared/"));

test("an upgrade from the last release with three modules, and the roll-back", async (context) => {
  await purge();
  await apply(RELEASED);
  await settled();
  await passGate(release);
  await claimDomains();
  const releasedPaths = await registeredPaths();

  await expectNoFailedWrite(
    context,
    async (tally) => {
      await moreWrites(tally, 200);
      await apply(THEIRS);
      await settled();
      await passGate();
      expect(await images()).toEqual(["gatehouse:e2e", "gatehouse:e2e"]);
      await expect.poll(sharedPaths).not.toEqual([]);
      await moreWrites(tally, 200);

      await apply(RELEASED);
      await settled();
      await passGate(release);
      expect(await images()).toEqual(["gatehouse:release", "gatehouse:release"]);
      expect(await registeredPaths()).toEqual(releasedPaths);
      await moreWrites(tally, 200);
    },
    [...EVERY_WRITE, ...RULE_WRITES],
  );

  await apply();
  await settled();
  await passGate();
});
