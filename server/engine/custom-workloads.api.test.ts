import pMap from "p-map";
import { afterAll, beforeAll, expect, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { mixedPods, OTHER_EDITS, SECURITY_EDITS } from "../../test/library/generate.ts";
import { FIVE_RULES, pod, workload } from "../../test/library/objects.ts";
import { dryRunOn, verdictOf } from "../../test/load/writers.ts";
import { applyPolicy, lacksLabel, matching, untilPoliciesAreChecked, validating } from "../../test/policies/cluster.ts";
import { startSystem } from "../../test/system.ts";
import { auditCluster } from "../audit/cluster.ts";
import { LOOPBACK } from "../dev/ports.ts";
import { kinds } from "../kube/kinds.ts";
import { resource } from "../kube/object.ts";
import { RULE_EXCEPTIONS } from "./exception.ts";

const apiVersion = "argoproj.io/v1alpha1";
const ROLLOUTS = resource(apiVersion, "Rollout");
const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
const CRD = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "rollouts.argoproj.io" },
  spec: {
    group: "argoproj.io",
    scope: "Namespaced",
    names: { kind: "Rollout", plural: "rollouts" },
    versions: [{ name: "v1alpha1", served: true, storage: true, schema }],
  },
};
const CONFIG = {
  domains: { enabled: false },
  policies: { enabled: true },
  rules: { ...FIVE_RULES, "required-probes": {}, "default-resources": { requests: { cpu: "10m" } } },
  workloads: [{ apiVersion, kind: "Rollout" }],
};

let system, client;

const deployment = (from) => ({ ...workload("Deployment", from), metadata: { namespace: "default", name: "web" } });
const rollout = (from) => ({ ...deployment(from), apiVersion, kind: "Rollout" });
const send = (object) => dryRunOn(client, ROLLOUTS, object);
const verdict = async (object) => verdictOf(await send(object));
const message = async (object) => (await send(object)).body.message;

async function calls() {
  const page = await (await fetch(`http://${LOOPBACK}:${system.replicas.members[0].metricsPort}/metrics`)).text();
  return [...page.matchAll(/^gatehouse_reviews_total\{.*rollouts.*\} (\d+)$/gm)].reduce(
    (sum, [, n]) => sum + Number(n),
    0,
  );
}

beforeAll(async () => {
  system = await startSystem({ config: CONFIG, replicas: 1, controllers: 1, gatewayCrds: false, crds: [CRD] });
  ({ client } = system);
}, 300_000);
afterAll(() => system?.stop());

test("a violation names the template's field, and a template that complies takes no call", async () => {
  await expect
    .poll(() => message(rollout(pod({}, { hostPID: true }))))
    .toMatch(/spec\.template\.spec\.hostPID = true: .*\[pod-security\/host-namespaces\]/);
  const before = await calls();
  expect(before).toBeGreaterThan(0);
  expect(await verdict(rollout(pod()))).toBe("admitted");
  expect(await calls()).toBe(before);
});

test("generated templates get a Deployment's verdict, though no API server gave them defaults", async () => {
  const pods = mixedPods(Number(process.env["LIBRARY_PODS"] ?? 150), 27, [...SECURITY_EDITS, ...OTHER_EDITS]);
  const seen = new Set();
  const compare = async (one) => {
    const reply = await dryRunOn(client, kinds.Deployment, deployment(one));
    // The API server finds it invalid.
    if (reply.status === 422) return;
    seen.add(verdictOf(reply));
    const own = await send(rollout(one));
    expect(verdictOf(own), `${own.body.message} ${JSON.stringify(one)}`).toBe(verdictOf(reply));
  };
  await pMap(pods, compare, { concurrency: 8 });
  expect(seen).toEqual(new Set(["admitted", "refused"]));
});

test.for([
  ["nulls", pod({ env: null, ports: null, lifecycle: null }, { volumes: null, initContainers: null })],
  ["a null in a security context", pod({}, { securityContext: { ...pod().spec.securityContext, sysctls: null } })],
  ["numbers as quantities", pod({ resources: { requests: { cpu: 1, memory: 1e8 }, limits: { memory: 2e8 } } })],
  ["a volume that is an emptyDir by default", pod({}, { volumes: [{ name: "scratch" }] })],
  ["no request but the one that a mutator adds", pod({ resources: { limits: { memory: "1Gi" } } })],
  ["no containers, as under workloadRef", pod({}, { containers: null })],
  ["no spec", { metadata: {} }],
])("a template with %s is admitted", async ([, from]) => {
  expect(await message(rollout(from))).toBeUndefined();
});

test.for([
  ["spec.containers[0]", pod({}, { containers: [null] })],
  ["spec.containers[0].image", pod({ image: 7, env: null })],
  ["spec.containers", pod({}, { containers: "app", volumes: null })],
])("a template with a wrong %s is refused, and says so", async ([field, from]) => {
  const reply = await send(rollout(from));
  expect(verdictOf(reply)).toBe("refused");
  expect(reply.body.message).toContain(`spec.template.${field as string}: Invalid input`);
});

test("an old violator can scale but not roll out, and an audit reports it once", async () => {
  const metadata = { namespace: "default", name: "old" };
  const labels = { legacy: "true" };
  const old = { ...rollout(pod({}, { hostPID: true })), metadata: { ...metadata, labels } };
  const exception = { rules: ["pod-security"], where: { namespaces: ["default"] }, reason: "To store it" };
  await client.create(RULE_EXCEPTIONS, { metadata: { name: "old" }, spec: exception });
  await expect.poll(() => verdict(old)).toBe("admitted");
  const { uid } = (await client.create(ROLLOUTS, old)).metadata;
  const ownerReferences = [{ apiVersion, kind: "Rollout", name: "old", uid, controller: true }];
  await client.create(kinds.ReplicaSet, { metadata: { ...metadata, ownerReferences }, spec: old.spec });
  await client.delete(RULE_EXCEPTIONS, { name: "old" });
  await expect.poll(() => verdict({ ...old, metadata: { ...metadata, name: "new" } })).toBe("refused");

  await client.patch(ROLLOUTS, metadata, "merge", { spec: { replicas: 5 } });
  const restart = { spec: { template: { metadata: { annotations: { restarted: "now" } } } } };
  await expect(client.patch(ROLLOUTS, metadata, "merge", restart)).rejects.toThrow("host-namespaces");

  const { results } = await auditCluster(client, await loadRuleSet(parseConfig(CONFIG)));
  expect(results).toMatchObject([{ kind: "Rollout", violations: [{ field: "spec.template.spec.hostPID" }] }]);
});

test("a policy covers it by autogen, and one that is written for Deployments does not", async () => {
  await untilPoliciesAreChecked(client);
  await applyPolicy(client, validating("apps", "false", { matchConstraints: matching(["deployments"], ["apps"]) }));
  await expect.poll(async () => verdictOf(await dryRunOn(client, kinds.Deployment, deployment(pod())))).toBe("refused");
  const resourceRules = [{ ...matching(["pods"]).resourceRules[0], apiVersions: ["v1"] }];
  await applyPolicy(client, validating("pods", lacksLabel("draft"), { matchConstraints: { resourceRules } }));
  const draft = pod({}, {}, { labels: { team: "shop", draft: "true" } });
  await expect.poll(() => message(rollout(draft))).toContain("pods says no.");
  expect(await verdict(rollout(pod()))).toBe("admitted");
});
