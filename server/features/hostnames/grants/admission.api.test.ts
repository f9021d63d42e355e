import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { parseConfig } from "../../../../test/config.ts";
import { startRig } from "../../../../test/hostnames/rig.ts";
import { Tenant } from "../../../../test/hostnames/tenant.ts";
import { Deadline } from "../../../engine/deadline.ts";
import { pathOf } from "../../../kube/client.ts";
import { ReadBudget } from "../../../kube/read-budget.ts";
import { silentLogger } from "../../../support/log.ts";
import { parseHost } from "../model/names.ts";
import { access, policyOf } from "../model/ownership.ts";
import { DOMAIN_CLAIMS, INGRESSES, ROUTING_KINDS } from "../model/resources.ts";
import { watchForReplica } from "../replica/watch.ts";
import { routingObject } from "../rules/shared/samples.ts";

// What a tenant sees when the controller and a replica work together.

let rig, leader, replica, red, blue;
beforeAll(async () => {
  rig = await startRig(1);
  leader = rig.lead();
  [replica] = rig.replicas;
  [red, blue] = await Promise.all(["red", "blue"].map((namespace) => Tenant.create(rig.client, namespace)));
});
afterAll(() => rig?.stop());
afterEach(() => {
  replica.client.lag = 0;
});

async function hold(tenant, name, terms?, objectName = name) {
  expect(await tenant.claim(name, terms, objectName)).toBe("admitted");
  await tenant.until(objectName, "Granted");
}

test("a Domain and its Ingress work in one kubectl apply, even on a replica with a late watch", async () => {
  replica.client.lag = 400;
  const domain = { apiVersion: "gatehouse.dev/v1alpha1", kind: "Domain", metadata: { name: "first.example" } };
  const input = [domain, routingObject(INGRESSES, "www.first.example")].map((it) => JSON.stringify(it)).join("\n");
  expect(await rig.kubectl(["apply", "-n", "red", "-f", "-"], { input })).toMatchObject({ code: 0, stderr: "" });
});

test("a Domain that had to wait can be used as soon as it is Ready, even on a replica with a late watch", async () => {
  const exempt = new Tenant(rig.client, "kube-system");
  await hold(red, "waited.example", { delegateTo: ["blue"] });
  await exempt.serve("www.a.waited.example");
  await hold(red, "meanwhile.example");
  await blue.claim("a.waited.example");
  await blue.until("a.waited.example", "HostInUse");
  expect(await blue.tryServing("a.waited.example")).toContain("kubectl describe domain a.waited.example -n blue");

  replica.client.lag = 700;
  await exempt.stopServing("www.a.waited.example");
  await blue.until("a.waited.example", "Granted");
  expect(await blue.serve("a.waited.example")).toBe("admitted");
});

test("a write to an Ingress's status brings in no other namespace's hostname", async () => {
  await hold(red, "aliased.example");
  await hold(blue, "aliasing.example");
  expect(await blue.serve("aliasing.example", INGRESSES)).toBe("admitted");
  const path = pathOf(INGRESSES, { namespace: "blue", name: "aliasing.example" }, "status");
  const headers = { "content-type": "application/merge-patch+json" };
  const alias = (name) => {
    const body = { metadata: { annotations: { "nginx.ingress.kubernetes.io/server-alias": name } } };
    return rig.client.send({ method: "PATCH", path, headers, body });
  };
  expect((await alias("aliased.example")).body.message).toContain("hostname-ownership/taken");
  expect((await alias("www.aliasing.example")).status).toBe(200);
});

test("every kind is the owner's alone, and a refusal tells nothing of the owner", async () => {
  await hold(red, "owned.example", { sharedWith: ["partner"] }, "confidential");
  for (const kind of ROUTING_KINDS) {
    expect(await red.tryServing("www.owned.example", kind)).toBe("admitted");
    const refusal = await blue.tryServing("www.owned.example", kind);
    expect(refusal).toContain("hostname-ownership/taken");
    expect(refusal.replaceAll("www.owned.example", "")).not.toMatch(/\bred\b|partner|confidential|owned\.example/);
  }
  const refusal = await blue.claim("a.owned.example");
  expect(refusal).toContain("domain-conflict/not-delegated");
  expect(refusal.replaceAll("a.owned.example", "")).not.toMatch(/\bred\b|partner|confidential|owned\.example/);
});

test("the namespace owns a name, so any number of its objects may carry it", async () => {
  await hold(red, "many.example");
  for (const name of ["old", "renamed"]) {
    const ingress = { ...routingObject(INGRESSES, "many.example"), metadata: { namespace: "red", name } };
    await expect(rig.client.create(INGRESSES, ingress)).resolves.toHaveProperty("metadata.uid");
  }
});

test("sharing works at once, and unsharing refuses only what is new", async () => {
  await hold(red, "lent.example");
  await red.amend("lent.example", { sharedWith: ["blue"] });
  expect(await blue.serve("a.lent.example", INGRESSES)).toBe("admitted");

  await red.amend("lent.example", { sharedWith: null });
  await expect.poll(() => blue.tryServing("b.lent.example")).toContain("hostname-ownership/taken");
  const edit = { spec: { defaultBackend: { service: { name: "web", port: { number: 80 } } } } };
  const ref = { namespace: "blue", name: "a.lent.example" };
  await expect(rig.client.patch(INGRESSES, ref, "merge", edit)).resolves.toMatchObject(edit);
});

test("a delegate's name is closed to the owner above", async () => {
  await hold(red, "tree.example", { delegateTo: ["blue"] });
  await blue.claim("a.tree.example");
  expect(await blue.serve("www.a.tree.example")).toBe("admitted");
  expect(await red.tryServing("api.a.tree.example")).toContain("hostname-ownership/taken");
  expect(await blue.tryServing("b.tree.example")).toContain("spec.domainName: b.tree.example");
});

test("a deleted Domain admits nothing more for anyone, until it is taken back", async () => {
  await hold(red, "back.example");
  await red.giveUp("back.example");
  await expect.poll(() => red.tryServing("back.example")).toContain("hostname-ownership/released");
  expect(await blue.tryServing("back.example")).toContain("hostname-ownership/taken");
  await red.claim("back.example");
  expect(await red.serve("back.example")).toBe("admitted");
});

test("with no leader, verdicts stay as they were and only new Domains wait", async () => {
  await hold(red, "steady.example");
  await leader.stop();
  expect(await red.serve("steady.example")).toBe("admitted");
  expect(await blue.serve("steady.example")).toContain("hostname-ownership/taken");
  expect(await blue.claim("later.example")).toBe("admitted");
  expect(await rig.client.get(DOMAIN_CLAIMS, { name: "later.example" })).toBeUndefined();
  leader = rig.lead();
  await blue.until("later.example", "Granted");
});

test("a replica whose caches are stale decides an unclaimed wildcard from a list of the claims", async () => {
  await hold(red, "shop.stale.example");
  const config = parseConfig();
  const watched = watchForReplica({ client: rig.client, config, log: silentLogger(), budget: new ReadBudget() });
  async function accessTo(hostname) {
    const request = { namespace: "blue", object: routingObject(INGRESSES, hostname) };
    const { claims } = await watched.readLive(request, new Deadline(30_000));
    return access(claims, "blue", parseHost(hostname, "one"), policyOf(config));
  }
  expect(await accessTo("*.stale.example")).toBe("shadows");
  expect(await accessTo("*.open.example")).toBe("allowed");
});
