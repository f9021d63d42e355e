import pMap from "p-map";
import { beforeAll, describe, expect, test } from "vitest";
import { kinds } from "../server/api.ts";
import { waitUntil } from "../server/dev/wait.ts";
import { parseImage } from "../server/features/library/shared/image.ts";
import { CLUSTER_POLICIES } from "../server/features/policies/kinds.ts";
import type { RawObject } from "../server/kube/object.ts";
import { generatePods, OTHER_EDITS, SECURITY_EDITS } from "../test/library/generate.ts";
import { FIVE_RULES, pod, REGISTRY, workload } from "../test/library/objects.ts";
import { enforceAll } from "../test/policies/cluster.ts";
import { enforcingPodSecurity } from "../test/policies/pod-security.ts";
import { client, inSystem, kubectl, kubectlApply, passGate, ROOT } from "./support/cluster.ts";
import { apply } from "./support/overlay.ts";
import { podNames, rollout, settled } from "./support/pods.ts";
import { namespace, TENANT } from "./support/tenant.ts";
import { dryRun, verdictOf } from "./support/writes.ts";

const LIBRARY = process.env.KYVERNO_POLICIES;
if (!LIBRARY)
  process.stderr.write("SKIPPED: Kyverno's public policies. Set KYVERNO_POLICIES: see docs/development.md.\n");

/** The library's rules judge one namespace and Kyverno's policies the other, so that they can share one outage. */
const SHOP = "gatehouse-e2e-library";
const MOVED = "gatehouse-e2e-policies";

/** The one image that every node has. */
const IMAGE = process.env.E2E_IMAGE || "gatehouse:e2e";

const rules = { ...FIVE_RULES, "allowed-registries": { registries: [REGISTRY, parseImage(IMAGE).repository] } };
const overrides = [
  { rules: Object.keys(rules), where: { namespaces: [MOVED] }, mode: "off" },
  { rules: ["*:ClusterPolicy:*"], where: { namespaces: [SHOP] }, mode: "off" },
];
const components = ["policies", "policy-crds"];

const within = (home: string, object: RawObject) => ({ ...object, metadata: { ...object.metadata, namespace: home } });

function web(version: string): RawObject {
  const container = {
    image: IMAGE,
    command: ["node", "-e", "setInterval(() => {}, 60_000)"],
    env: [{ name: "VERSION", value: version }],
    resources: { requests: { cpu: "10m", memory: "32Mi" }, limits: { memory: "128Mi" } },
    readinessProbe: undefined,
  };
  return workload("Deployment", pod(container, { terminationGracePeriodSeconds: 0 }));
}

const pods = generatePods(400, 134, [...SECURITY_EDITS, ...OTHER_EDITS]);
const tryPods = (home: string) => pMap(pods, (one) => dryRun(kinds.Pod, within(home, one)), { concurrency: 4 });

describe("with no replica alive", () => {
  const verdicts = new Map<string, string[]>();

  beforeAll(async () => {
    await kubectlApply([namespace(SHOP), namespace(MOVED)]);
    await apply({ config: { rules, overrides, policies: { enabled: true } }, components });
    await Promise.all([rollout("webhook"), rollout("controller")]);
    await passGate();
    if (LIBRARY) await enforceAll(client, await enforcingPodSecurity(LIBRARY, "pod-security"));
    for (const home of [SHOP, MOVED]) verdicts.set(home, (await tryPods(home)).map(verdictOf));

    await inSystem("scale", "deployment/gatehouse-webhook", "--replicas=0");
    await inSystem("delete", "pods", "--selector=app.kubernetes.io/component=webhook", "--now");
    await waitUntil("no replica is left", async () => (await podNames("webhook")).length === 0);
  });

  describe.for([
    ["five library rules", SHOP],
    ["Kyverno's pod-security policies", MOVED],
  ] as const)("under %s", ([, home]) => {
    const skip = home === MOVED && !LIBRARY;

    test("a compliant Deployment is created, rolls and scales", { skip }, async () => {
      async function runningVersions() {
        await kubectl("--namespace", home, "rollout", "status", "deployment/web", "--timeout=2m");
        return (await client.list(kinds.Pod, { namespace: home }))
          .filter(({ metadata, status }) => !metadata?.deletionTimestamp && status?.phase === "Running")
          .map(({ spec }) => spec?.containers[0]?.env?.[0]?.value);
      }
      await kubectlApply([within(home, web("1"))]);
      expect(await runningVersions()).toEqual(["1"]);
      await kubectlApply([within(home, web("2"))]);
      expect(await runningVersions()).toEqual(["2"]);
      await kubectl("--namespace", home, "scale", "deployment/web", "--replicas=3");
      expect(await runningVersions()).toEqual(["2", "2", "2"]);
      expect(await podNames("webhook")).toEqual([]);
    });

    test("every compliant Pod is admitted, and no violating one", { skip }, async () => {
      const replies = await tryPods(home);
      const thatWere = (verdict: string) => replies.filter((_, index) => verdicts.get(home)?.[index] === verdict);
      const [compliant, violating] = [thatWere("admitted"), thatWere("refused")];
      console.log(`In the outage: ${compliant.length} compliant and ${violating.length} violating Pods`);

      expect(Math.min(compliant.length, violating.length)).toBeGreaterThan(100);
      expect(compliant.filter(({ status }) => status !== 201)).toEqual([]);
      for (const { body } of violating) {
        expect(body).toMatchObject({ code: 500, message: expect.stringContaining("failed calling webhook") });
      }
    });
  });

  test("the policies can be deleted", async () => {
    await kubectl("delete", "clusterpolicies", "--all");
    expect(await client.list(CLUSTER_POLICIES)).toEqual([]);
  });
});

test("the replicas come back with the rules off", async () => {
  await kubectl("delete", "namespace", SHOP, MOVED, "--wait=false");
  await apply();
  await settled();
  await passGate();
  const folderOf = (name: string) => `${ROOT}overlays/components/${name}`;
  await kubectl("label", "-k", folderOf("policy-crds"), "gatehouse.dev/keep-");
  for (const name of components) await kubectl("delete", "-k", folderOf(name));
  expect(verdictOf(await dryRun(kinds.Pod, pod({ image: "nginx" }, {}, { namespace: TENANT })))).toBe("admitted");
});
