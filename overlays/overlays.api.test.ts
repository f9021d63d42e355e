import { existsSync, mkdtempSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { startControlPlane, type ControlPlane } from "../server/dev/control-plane/control-plane.ts";
import { withoutFeatures } from "../server/dev/install/features.ts";
import { install, installBase } from "../server/dev/install/install.ts";
import { waitUntil } from "../server/dev/wait.ts";
import { hostnames } from "../server/features/hostnames/feature.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

const kustomizationsIn = (parent: string) =>
  readdirSync(join(ROOT, parent))
    .map((name) => `${parent}/${name}`)
    .filter((folder) => existsSync(join(ROOT, folder, "kustomization.yaml")));

const OVERLAYS = [...kustomizationsIn("overlays"), ...kustomizationsIn("examples")];
const COMPONENTS = kustomizationsIn("overlays/components");

/** Other projects' kinds. Their stand-ins accept any spec, so only the names and metadata of these are checked. */
const STAND_INS = {
  "cert-manager.io": ["Issuer", "Certificate"],
  "monitoring.coreos.com": ["PodMonitor", "PrometheusRule"],
};

let plane: ControlPlane;

beforeAll(async () => {
  plane = await startControlPlane();
  await installBase(plane.client, { gatewayCrds: false });
  const crds = Object.entries(STAND_INS).flatMap(([group, kinds]) => kinds.map((kind) => standIn(group, kind)));
  await install(plane.client, crds);
});
afterAll(() => plane?.stop());

function standIn(group: string, kind: string) {
  const plural = `${kind.toLowerCase()}s`;
  const openAPIV3Schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema } }];
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
  };
}

async function kubectl(args: string[], input?: string) {
  const { code, stdout, stderr } = await plane.kubectl(args, { input });
  // Pod Security and deprecations only warn.
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return stdout;
}

const build = (folder: string) => kubectl(["kustomize", join(ROOT, folder)]);

/** Builds a user's overlay on top of production. */
function buildOnProduction({ components = [] as string[], ...rest }) {
  const dir = realpathSync(mkdtempSync(join(plane.dir, "overlay-")));
  const from = (folder: string) => relative(dir, join(ROOT, folder));
  const kustomization = { resources: [from("overlays/production")], components: components.map(from), ...rest };
  writeFileSync(join(dir, "kustomization.yaml"), stringify(kustomization));
  return kubectl(["kustomize", dir]);
}

const validate = (manifests: string) =>
  kubectl(["apply", "--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "-f-"], manifests);

const objectsIn = (manifests: string) => parseAllDocuments(manifests).map((document) => document.toJS());

describe.for(OVERLAYS)("%s", (overlay) => {
  let manifests: string;
  beforeAll(async () => void (manifests = await build(overlay)));

  const find = (kind: string, name: string) =>
    objectsIn(manifests).find((object) => object.kind === kind && object.metadata.name === name);

  test("is accepted by the API server without a warning", async () => {
    expect(await validate(manifests)).toContain("deployment.apps/gatehouse-webhook");
  });

  test("starts with the empty webhook configurations, so that they are deleted first", () => {
    const firstTwo = objectsIn(manifests).slice(0, 2);
    expect(firstTwo.map(({ kind, webhooks }) => [kind, webhooks])).toEqual([
      ["MutatingWebhookConfiguration", undefined],
      ["ValidatingWebhookConfiguration", undefined],
    ]);
  });

  test("closes the probe namespace to real Pods before it opens it to privileged ones", () => {
    const kinds = objectsIn(manifests).flatMap(({ kind, metadata }) =>
      metadata.name === "gatehouse-probe" ? kind : [],
    );
    expect(kinds.slice(0, 3)).toEqual(["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "Namespace"]);
  });

  test("lets the controller change those, under the name that they have", () => {
    expect(find("ClusterRole", "gatehouse-controller").rules[0]).toMatchObject({ resourceNames: ["gatehouse"] });
  });

  test.for(["webhook", "controller"])("gives up a %s on a lost node after 20 s", (component) => {
    const { tolerations } = find("Deployment", `gatehouse-${component}`).spec.template.spec;
    expect(tolerations).toMatchObject([
      { key: "node.kubernetes.io/unreachable", tolerationSeconds: 20 },
      { key: "node.kubernetes.io/not-ready", tolerationSeconds: 20 },
    ]);
  });

  test("never throttles a replica, and never stops one before its successor is ready", () => {
    const { strategy, template } = find("Deployment", "gatehouse-webhook").spec;
    expect(strategy.rollingUpdate.maxUnavailable).toBe(0);
    expect(template.spec.containers[0].resources).toEqual({
      requests: { cpu: expect.any(String), memory: expect.any(String) },
      limits: { memory: expect.any(String) },
    });
  });
});

test.for(COMPONENTS)("%s is accepted on top of production", async (component) => {
  const manifests = await buildOnProduction({ components: [component] });
  expect(manifests).not.toBe(await buildOnProduction({}));
  // Pod Security judges by the namespace as it is stored, which a dry run does not change.
  const namespaces = objectsIn(manifests).filter(({ kind }) => kind === "Namespace");
  await install(plane.client, namespaces);
  await validate(manifests);
});

test("the components for the library's rights are accepted together", async () => {
  await validate(await buildOnProduction({ components: kustomizationsIn("overlays/components/rights") }));
});

test("without-hostnames takes out the rights that `gatehouse dev` does, and leaves no other word of a Domain or a route than the CRDs", async () => {
  const butCrds = (manifests: string) => objectsIn(manifests).filter(({ kind }) => kind !== "CustomResourceDefinition");
  const whole = butCrds(await buildOnProduction({}));
  const left = butCrds(await buildOnProduction({ components: ["overlays/components/without-hostnames"] }));
  expect(left).toEqual(withoutFeatures(whole, [hostnames]));
  const rights = left.flatMap(({ rules = [] }) => rules);
  expect(JSON.stringify([rights, left.map(({ metadata }) => metadata.name)])).not.toMatch(/domain|route|ingress/);
});

test("applying the admission policies again changes nothing", async () => {
  const apply = () => plane.kubectl(["apply", "-f", join(ROOT, "overlays/base/probe-policy.yaml")]);
  await apply();
  expect((await apply()).stdout).toMatch(/^(\S+ unchanged\n){5}$/);
});

test("Flux substitutes no variable in a module that an overlay adds", async () => {
  const { metadata } = objectsIn(await build("examples/rules")).find(({ data }) => data?.["required-labels.ts"]);
  expect(metadata.annotations).toMatchObject({ "kustomize.toolkit.fluxcd.io/substitute": "disabled" });
});

test("a new image or Config gives the gate's Job a new name, so that it runs again", async () => {
  const configMap = { name: "gatehouse-config", namespace: "gatehouse-system", behavior: "merge" };
  const upgrades = [
    {},
    { images: [{ name: "gatehouse", newName: "registry.example.com/gatehouse", newTag: "1" }] },
    { images: [{ name: "gatehouse", newName: "registry.example.com/gatehouse", newTag: "2" }] },
    { configMapGenerator: [{ ...configMap, literals: ["config.yaml=clusterName: other"] }] },
  ];
  const builds = await Promise.all(upgrades.map(buildOnProduction));
  const names = builds.map((manifests) => objectsIn(manifests).find(({ kind }) => kind === "Job").metadata.name);
  expect(new Set(names).size).toBe(upgrades.length);
});

test.for([
  ["webhook", "get secret/gatehouse-webhook-tls", "yes"],
  ["webhook", "get secret/gatehouse-ca", "no"],
  ["webhook", "update secret/gatehouse-webhook-tls", "no"],
  ["webhook", "create domainclaims.gatehouse.dev", "no"],
  ["webhook", "watch ruleexceptions.gatehouse.dev", "yes"],
  ["webhook", "watch namespaces", "yes"],
  ["webhook", "watch validatingwebhookconfigurations/gatehouse", "yes"],
  ["webhook", "get validatingwebhookconfigurations/another", "no"],
  ["webhook", "create ruleexceptions.gatehouse.dev", "no"],
  ["controller", "patch ruleexceptions.gatehouse.dev", "no"],
  ["gate", "patch ruleexceptions.gatehouse.dev", "no"],
  ["controller", "create validatingwebhookconfigurations", "no"],
  ["controller", "patch validatingwebhookconfigurations/another", "no"],
  ["controller", "get secret/another", "no"],
  ["gate", "create ingresses", "no"],
])("may the %s %s? %s", async ([account, action, answer]) => {
  const as = `--as=system:serviceaccount:gatehouse-system:gatehouse-${account}`;
  const { stdout } = await plane.kubectl(["auth", "can-i", ...action!.split(" "), as, "-n=gatehouse-system"]);
  expect(stdout.trim()).toBe(answer);
});

test("a replica's reads have a priority level that no other service account shares", async () => {
  async function levelOf(account: string, path: string) {
    const { client } = await plane.serviceAccount(`gatehouse-${account}`);
    const { headers, body } = await client.transport.open({ path });
    await body.dump();
    const { items } = JSON.parse(await kubectl(["get", "prioritylevelconfigurations", "-o=json"]));
    return items.find(({ metadata }) => metadata.uid === headers["x-kubernetes-pf-prioritylevel-uid"]).metadata.name;
  }
  const group = "/apis/gatehouse.dev/v1alpha1";
  for (const path of [group, `${group}/domainclaims/example.com`, `${group}/namespaces/default/domains`]) {
    await expect.poll(() => levelOf("webhook", path)).toBe("gatehouse-webhook");
  }
  // Its probes are writes that wait for a replica.
  expect(await levelOf("controller", group)).toBe("workload-low");
});

const create = (object: object, ...flags: string[]) =>
  plane.kubectl(["create", "-f-", ...flags], { input: JSON.stringify(object) });

describe("the probe namespace", () => {
  const REFUSAL = "nothing may run in it";
  const metadata = { name: "root", labels: { app: "root" } };
  const spec = { containers: [{ name: "root", image: "busybox", securityContext: { privileged: true } }] };
  const pod = { apiVersion: "v1", kind: "Pod", metadata, spec };
  const replicated = { selector: { matchLabels: metadata.labels }, template: { metadata, spec } };
  const job = { template: { spec: { ...spec, restartPolicy: "Never" } } };
  const workloads = [
    pod,
    { apiVersion: "v1", kind: "ReplicationController", metadata, spec: { template: { metadata, spec } } },
    ...["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"].map((kind) => {
      return { apiVersion: "apps/v1", kind, metadata, spec: replicated };
    }),
    { apiVersion: "batch/v1", kind: "Job", metadata, spec: job },
    { apiVersion: "batch/v1", kind: "CronJob", metadata, spec: { schedule: "@daily", jobTemplate: { spec: job } } },
  ];

  beforeAll(async () => {
    // The API server loads new policies once a second.
    const early = () => create({ ...pod, metadata: { generateName: "early-" } }, "-n=gatehouse-probe");
    await waitUntil("the policy is in force", async () => (await early()).stderr.includes(REFUSAL));
  });

  test.for(workloads)(
    "admits a privileged $kind as a dry run, and refuses even an administrator's real one",
    async (object) => {
      expect(await create(object, "-n=gatehouse-probe", "--dry-run=server")).toMatchObject({ code: 0, stderr: "" });
      expect((await create(object, "-n=gatehouse-probe")).stderr).toContain(REFUSAL);
    },
  );

  test("refuses the Pod that a controller would make", async () => {
    const as = "--as=system:serviceaccount:kube-system:replicaset-controller";
    expect((await create(pod, "-n=gatehouse-probe", as)).stderr).toContain(REFUSAL);
  });

  test("stays closed when its labels are taken off", async () => {
    await kubectl(["label", "namespace", "gatehouse-probe", "kubernetes.io/metadata.name-", "app.kubernetes.io/name-"]);
    expect((await create(pod, "-n=gatehouse-probe")).stderr).toContain(REFUSAL);
  });

  test("is the only one that is closed", async () => {
    expect(await create(pod, "-n=default")).toMatchObject({ code: 0 });
  });
});

describe.for(["gate", "controller"])("the %s's right to send probes", (account) => {
  const as = `--as=system:serviceaccount:gatehouse-system:gatehouse-${account}`;
  const apiVersion = "gatehouse.dev/v1alpha1";
  const exception = { apiVersion, kind: "RuleException", spec: { rules: ["any"], reason: "A probe" } };
  const ingress = {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    spec: { defaultBackend: { service: { name: "web", port: { number: 80 } } } },
  };

  test.for([exception, ingress])("covers a dry run of $kind, and no real one", async (object) => {
    const send = (...flags: string[]) =>
      create(
        { ...object, metadata: { generateName: "probe-" } },
        "-n=gatehouse-probe",
        "--validate=false",
        as,
        ...flags,
      );
    await expect.poll(async () => (await send()).stderr).toContain("only as a dry run");
    expect(await send("--dry-run=server")).toMatchObject({ code: 0, stderr: "" });
  });
});

describe("a RuleException", () => {
  const exception = (spec: object) => ({
    apiVersion: "gatehouse.dev/v1alpha1",
    kind: "RuleException",
    metadata: { name: "node-agent" },
    spec: { rules: ["pod-security/host-namespaces"], reason: "Reads host metrics", ...spec },
  });

  test("is listed with its rules, its expiry and its reason", async () => {
    const selector = { matchLabels: { a: "b" }, matchExpressions: [{ key: "c", operator: "Exists" }] };
    const lists = { namespaces: ["a*"], names: ["b"], users: ["c"], kinds: ["Pod"], groups: ["d"] };
    const where = { ...lists, labels: selector, namespaceLabels: selector };
    expect(await create(exception({ where, expires: "2131-03-01T00:00:00Z" }))).toMatchObject({ code: 0, stderr: "" });
    expect(await kubectl(["get", "ruleexceptions"])).toMatch(
      /node-agent +\["pod-security\/host-namespaces"\] +2131-03-01T00:00:00Z +Reads host metrics/,
    );
  });

  test.for([
    [{ rules: [] }, "spec.rules"],
    [{ reason: undefined }, "spec.reason: Required"],
    [{ reason: " " }, "must say why"],
    [{ expires: "next week" }, "spec.expires"],
    [{ where: { namespaces: [] } }, "spec.where.namespaces"],
    [{ where: { namespace: ["misspelt"] } }, "spec.where"],
    [{ where: { labels: { app: "no-matchLabels" } } }, "spec.where.labels"],
    [{ where: { labels: { matchExpressions: [{ key: "a", operator: "NotIn" }] } } }, "need values"],
  ] as const)("is refused with %j, even by a client that does not validate", async ([spec, message]) => {
    expect((await create(exception(spec), "--validate=false", "--dry-run=server")).stderr).toContain(message);
  });
});

// These come last, since they uninstall.
describe("Domains, their claims and RuleExceptions", () => {
  const PRODUCTION = join(ROOT, "overlays/production");
  const KINDS = "domains.gatehouse.dev,domainclaims.gatehouse.dev,ruleexceptions.gatehouse.dev";
  const stored = () => kubectl(["get", KINDS, "--all-namespaces", "--field-selector=metadata.name=kept", "-o=name"]);
  // No controller is here to finish a namespace.
  const uninstall = (...flags: string[]) =>
    plane.kubectl(["delete", "-k", PRODUCTION, "--ignore-not-found", "--wait=false", ...flags]);
  let before: string;

  beforeAll(async () => {
    expect(await plane.kubectl(["apply", "-k", PRODUCTION])).toMatchObject({ code: 0 });
    const specs = {
      Domain: { domainName: "example.com" },
      DomainClaim: { namespace: "default", state: "Granted" },
      RuleException: { rules: ["any"], reason: "Kept" },
    };
    for (const [kind, spec] of Object.entries(specs)) {
      await create({ apiVersion: "gatehouse.dev/v1alpha1", kind, metadata: { name: "kept" }, spec });
    }
    before = await stored();
    expect(before.trim().split("\n")).toHaveLength(3);
    const deletion = () => plane.kubectl(["delete", "crd/domains.gatehouse.dev", "--dry-run=server"]);
    await waitUntil("the policy is in force", async () => (await deletion()).code !== 0);
  });

  test("outlive pruning after a move to without-hostnames", async () => {
    const input = await buildOnProduction({ components: ["overlays/components/without-hostnames"] });
    const prune = ["--prune", "--prune-allowlist=apiextensions.k8s.io/v1/CustomResourceDefinition", "--all"];
    expect(await plane.kubectl(["apply", "-f-", ...prune], { input })).toMatchObject({ code: 0 });
    expect(await stored()).toBe(before);
  });

  test("have CRDs that Flux and Argo CD are told to keep", async () => {
    const { items } = JSON.parse(await kubectl(["get", "crds", "-l=gatehouse.dev/keep", "-o=json"]));
    const annotations = {
      "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
      "kustomize.toolkit.fluxcd.io/prune": "disabled",
    };
    expect(items).toMatchObject(KINDS.split(",").map(() => ({ metadata: { annotations } })));
  });

  test("outlive the manual's uninstall, which leaves no webhook configuration", async () => {
    expect(await uninstall("--selector=!gatehouse.dev/keep")).toMatchObject({ code: 0 });
    expect(await stored()).toBe(before);
    expect(await kubectl(["get", "validatingwebhookconfigurations,mutatingwebhookconfigurations", "-o=name"])).toBe("");
  });

  test("outlive a plain `kubectl delete -k`, and a second one", async () => {
    expect((await uninstall()).stderr).toContain("This CRD is kept");
    // A restart makes the API server load its policies afresh.
    await plane.apiServer.restart();
    expect((await uninstall()).stderr).toContain("This CRD is kept");
    expect(await stored()).toBe(before);
  });

  test("go with their CRDs once the label is removed", async () => {
    await kubectl(["label", "crds", "-l=gatehouse.dev/keep", "gatehouse.dev/keep-"]);
    await kubectl(["delete", "crds", ...KINDS.split(",")]);
    expect(await kubectl(["get", "crds", "-o=name"])).not.toContain("gatehouse.dev");
  });
});
