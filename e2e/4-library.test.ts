import pMap from "p-map";
import { beforeAll, describe, expect, test } from "vitest";
import { kinds } from "../server/api.ts";
import { waitUntil } from "../server/dev/wait.ts";
import { parseImage } from "../server/features/library/shared/image.ts";
import type { RawObject } from "../server/kube/object.ts";
import { generatePods, OTHER_EDITS, SECURITY_EDITS } from "../test/library/generate.ts";
import { FIVE_RULES, pod, REGISTRY, workload } from "../test/library/objects.ts";
import { client, inSystem, kubectl, kubectlApply, passGate } from "./support/cluster.ts";
import { apply } from "./support/overlay.ts";
import { podNames, rollout, settled } from "./support/pods.ts";
import { namespace, TENANT } from "./support/tenant.ts";
import { dryRun, verdictOf } from "./support/writes.ts";

const SHOP = "gatehouse-e2e-library";

/** The one image that every node has. */
const IMAGE = process.env.E2E_IMAGE || "gatehouse:e2e";

const rules = { ...FIVE_RULES, "allowed-registries": { registries: [REGISTRY, parseImage(IMAGE).repository] } };

const inShop = (object: RawObject) => ({ ...object, metadata: { ...object.metadata, namespace: SHOP } });

function web(version: string): RawObject {
  const container = {
    image: IMAGE,
    command: ["node", "-e", "setInterval(() => {}, 60_000)"],
    env: [{ name: "VERSION", value: version }],
    resources: { requests: { cpu: "10m", memory: "32Mi" }, limits: { memory: "128Mi" } },
    readinessProbe: undefined,
  };
  return inShop(workload("Deployment", pod(container, { terminationGracePeriodSeconds: 0 })));
}

const pods = generatePods(400, 134, [...SECURITY_EDITS, ...OTHER_EDITS]).map(inShop);
const tryPods = () => pMap(pods, (one) => dryRun(kinds.Pod, one), { concurrency: 4 });

describe("with five library rules on, and no replica alive", () => {
  let verdicts: string[];

  beforeAll(async () => {
    await kubectlApply([namespace(SHOP)]);
    await apply({ config: { rules } });
    await rollout("webhook");
    await passGate();
    verdicts = (await tryPods()).map(verdictOf);

    await inSystem("scale", "deployment/gatehouse-webhook", "--replicas=0");
    await inSystem("delete", "pods", "--selector=app.kubernetes.io/component=webhook", "--now");
    await waitUntil("no replica is left", async () => (await podNames("webhook")).length === 0);
  });

  test("a compliant Deployment is created, rolls and scales", async () => {
    async function runningVersions() {
      await kubectl("--namespace", SHOP, "rollout", "status", "deployment/web", "--timeout=2m");
      return (await client.list(kinds.Pod, { namespace: SHOP }))
        .filter(({ metadata, status }) => !metadata?.deletionTimestamp && status?.phase === "Running")
        .map(({ spec }) => spec?.containers[0]?.env?.[0]?.value);
    }
    await kubectlApply([web("1")]);
    expect(await runningVersions()).toEqual(["1"]);
    await kubectlApply([web("2")]);
    expect(await runningVersions()).toEqual(["2"]);
    await kubectl("--namespace", SHOP, "scale", "deployment/web", "--replicas=3");
    expect(await runningVersions()).toEqual(["2", "2", "2"]);
    expect(await podNames("webhook")).toEqual([]);
  });

  test("every compliant Pod is admitted, and no violating one", async () => {
    const replies = await tryPods();
    const thatWere = (verdict: string) => replies.filter((_, index) => verdicts[index] === verdict);
    const [compliant, violating] = [thatWere("admitted"), thatWere("refused")];
    console.log(`In the outage: ${compliant.length} compliant and ${violating.length} violating Pods`);

    expect(Math.min(compliant.length, violating.length)).toBeGreaterThan(100);
    expect(compliant.filter(({ status }) => status !== 201)).toEqual([]);
    for (const { body } of violating) {
      expect(body).toMatchObject({ code: 500, message: expect.stringContaining("failed calling webhook") });
    }
  });
});

test("the replicas come back with the rules off", async () => {
  await kubectl("delete", "namespace", SHOP, "--wait=false");
  await apply();
  await settled();
  await passGate();
  expect(verdictOf(await dryRun(kinds.Pod, pod({ image: "nginx" }, {}, { namespace: TENANT })))).toBe("admitted");
});
