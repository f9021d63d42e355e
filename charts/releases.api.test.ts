// What the chart reads from a cluster. No pod runs here, so the hooks are left to e2e/9-helm.test.ts.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startControlPlane, type ControlPlane } from "../server/dev/control-plane/control-plane.ts";
import { CHART, HELM, helm } from "../test/helm/helm.ts";
import { applyPolicy, validating } from "../test/policies/cluster.ts";
import { gatehouse } from "../test/run.ts";

describe.skipIf(!HELM)("releases in one cluster", () => {
  let plane: ControlPlane;
  beforeAll(async () => void (plane = await startControlPlane()));
  afterAll(() => plane?.stop());

  const NO_DOMAINS = "--set=config.domains.enabled=false";
  const inOwnNamespace = (verb: string, release: string, ...args: string[]) =>
    helm([verb, release, ...args, "--namespace", release, "--no-hooks"], plane);
  const upgrade = (release: string, ...flags: string[]) =>
    inOwnNamespace("upgrade", release, CHART, "--install", "--create-namespace", ...flags);
  const get = async (...args: string[]) => JSON.parse((await plane.kubectl(["get", ...args, "-o=json"])).stdout);
  // In 1.30 an empty list of policies has no `items`, and kubectl takes it for one nameless object.
  const names = async (...args: string[]) => (await get(...args)).items.flatMap(({ metadata }) => metadata.name ?? []);
  const entries = async (name: string) => (await get("validatingwebhookconfiguration", name)).webhooks;

  /** As the controller would. */
  function register(name: string) {
    const webhook = {
      name: "domains.gatehouse.dev",
      clientConfig: { service: { namespace: name, name: `${name}-webhook` } },
      rules: [{ apiGroups: ["gatehouse.dev"], apiVersions: ["*"], resources: ["domains"], operations: ["CREATE"] }],
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
    };
    const patch = JSON.stringify({ webhooks: [webhook] });
    return plane.kubectl(["patch", "validatingwebhookconfiguration", name, "--type=merge", "--patch", patch]);
  }

  test("an upgrade keeps the entries, updates the CRDs, and keeps a ConfigMap only while pods need it", async () => {
    expect(await upgrade("one")).toMatchObject({ code: 0, stderr: "" });
    await register("one");
    const { metadata, spec } = await get("deployment/one-webhook", "-n=one");
    const { selector, template } = spec;
    const replicaSet = {
      apiVersion: "apps/v1",
      kind: "ReplicaSet",
      metadata: { name: "old", namespace: "one", labels: metadata.labels },
      spec: { replicas: 1, selector, template },
    };
    await plane.kubectl(["create", "-f-"], { input: JSON.stringify(replicaSet) });
    const old = await get("configmap", template.spec.volumes[0].configMap.name, "-n=one");

    expect(await upgrade("one", "--set=config.clusterName=b,commonLabels.new=yes")).toMatchObject({ code: 0 });
    expect(await entries("one")).toHaveLength(1);
    expect(await names("crds", "-l=new=yes")).toHaveLength(3);
    expect(await names("configmaps", "-n=one")).toHaveLength(2);
    expect((await get("configmap", old.metadata.name, "-n=one")).data).toEqual(old.data);

    await plane.kubectl(["scale", "replicaset/old", "-n=one", "--replicas=0"]);
    expect(await upgrade("one", "--reuse-values")).toMatchObject({ code: 0 });
    expect(await names("configmaps", "-n=one")).toEqual([expect.not.stringContaining(old.metadata.name)]);
  });

  test("a second release may not have Domains, and leaves the first one's CRD alone", async () => {
    expect((await upgrade("two")).stderr).toContain('The installation "one" has Domains');
    const { code, stdout } = await upgrade("two", NO_DOMAINS);
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining("upgrade them: ruleexceptions.") });
  });

  test("an install refuses to exempt a namespace that others use, unless the Config says so", async () => {
    await plane.kubectl(["create", "namespace", "shop"]);
    await plane.kubectl(["create", "deployment", "web", "--image=web", "-n=shop"]);
    const install = (...flags: string[]) => upgrade("shop", NO_DOMAINS, "--dry-run=server", ...flags);
    expect((await install()).stderr).toContain('the namespace "shop", which holds the Deployment "web"');
    expect(await install("--set=config.exemptNamespaces={shop}")).toMatchObject({ code: 0 });
  });

  test("`gatehouse switch-off` empties one installation's configurations, and nobody else's", async () => {
    const switchOff = (name: string) =>
      gatehouse("switch-off", name, "--settle-time=1ms", "--kubeconfig", plane.kubeconfig);
    await register("two");
    expect(await switchOff("one")).toMatchObject({ code: 0 });
    expect(await entries("one")).toBeUndefined();
    expect((await get("mutatingwebhookconfiguration/one")).metadata.annotations["gatehouse.dev/disabled"]).toBe("true");

    await plane.kubectl(["label", "mutatingwebhookconfiguration/two", "app.kubernetes.io/name=other", "--overwrite"]);
    expect(await switchOff("two")).toMatchObject({ code: 2, stderr: expect.stringContaining("is not Gatehouse's") });
    expect(await entries("two")).toHaveLength(1);
  });

  test("an uninstall leaves the CRDs, and the other release", async () => {
    const kinds = "clusterroles,clusterrolebindings,priorityclasses,validatingadmissionpolicies";
    const ofRelease = (name: string) => names(kinds, `-l=app.kubernetes.io/instance=${name}`);
    const before = await ofRelease("two");
    expect(await inOwnNamespace("uninstall", "one")).toMatchObject({ code: 0 });
    expect(await ofRelease("one")).toEqual([]);
    expect(await ofRelease("two")).toEqual(before);
    expect(await names("crds")).toHaveLength(3);
  });

  test("an uninstall leaves the CRDs of policies and reports, and so the policies", async () => {
    const flags = "--set=config.policies.enabled=true,crds.reports=true";
    expect(await upgrade("three", NO_DOMAINS, flags)).toMatchObject({ code: 0 });
    await plane.kubectl(["wait", "--for=condition=Established", "crds", "--all"]);
    const crds = await names("crds");
    expect(crds).toEqual(expect.arrayContaining(["clusterpolicies.kyverno.io", "policyreports.wgpolicyk8s.io"]));
    const { metadata } = await applyPolicy(plane.client, validating("kept", "true"));

    expect(await inOwnNamespace("uninstall", "three")).toMatchObject({ code: 0 });
    expect(await names("crds")).toEqual(crds);
    expect((await get("validatingpolicy/kept")).metadata.uid).toBe(metadata.uid);
  });
});
