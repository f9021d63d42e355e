import { beforeAll, describe, expect, test } from "vitest";
import { HTTP_ROUTES } from "../server/admission/resources.ts";
import { CONFIGURATION, DISABLED_ANNOTATION } from "../server/kube/names.ts";
import { MUTATING_CONFIGURATIONS } from "../server/kube/resources.ts";
import { client, inSystem, kubectl, kubectlApply, passGate } from "./support/cluster.ts";
import { mutating, registeredPaths, validating } from "./support/configurations.ts";
import { apply } from "./support/overlay.ts";
import { podStates, settled } from "./support/pods.ts";
import { domain, FOREIGN, namespace, OWNED, route } from "./support/tenant.ts";
import { dryRun, verdictOf } from "./support/writes.ts";

const LEAVING = "gatehouse-e2e-leaving";
const ROUTE = { namespace: LEAVING, name: "web" };

const foreignRoute = async () => verdictOf(await dryRun(HTTP_ROUTES, route("theft", FOREIGN)));

describe("with no pod at all", () => {
  let paths: string[];

  beforeAll(async () => {
    const hostname = `${Date.now()}.example.org`;
    await kubectlApply([namespace(LEAVING), domain("web", hostname, LEAVING), route("web", hostname, LEAVING)]);
    paths = await registeredPaths();
    // The controllers outlast the replicas, so that they have the chance to remove entries, and must not take it.
    for (const component of ["webhook", "controller"] as const) {
      await inSystem("scale", `deployment/gatehouse-${component}`, "--replicas=0");
      await expect.poll(() => podStates(component)).toEqual([]);
    }
  });

  test("a new hostname is refused", async () => {
    const { status, body } = await dryRun(HTTP_ROUTES, route("new", `new.${OWNED}`));
    expect({ status, body }).toMatchObject({
      status: 500,
      body: { message: expect.stringContaining("failed calling") },
    });
    expect(await registeredPaths()).toEqual(paths);
  });

  test.for([
    ["a label", { metadata: { labels: { tier: "gold" } } }],
    ["a weight", { spec: { rules: [{ backendRefs: [{ name: "web", port: 80, weight: 7 }] }] } }],
    ["a finalizer", { metadata: { finalizers: ["example.com/hold"] } }],
  ] as const)("%s can be changed", async ([, patch]) => {
    expect(await client.patch(HTTP_ROUTES, ROUTE, "merge", patch)).toMatchObject(patch);
  });

  test("a namespace with a Domain and a finalized route can be deleted", async () => {
    await kubectl("delete", "namespace", LEAVING, "--wait=false");
    await expect.poll(async () => (await client.get(HTTP_ROUTES, ROUTE))?.metadata?.deletionTimestamp).toBeDefined();
    await client.patch(HTTP_ROUTES, ROUTE, "merge", { metadata: { finalizers: null } });
    await kubectl("wait", "namespace", LEAVING, "--for=delete", "--timeout=2m");
  });

  test("the system comes back unaided", async () => {
    await apply();
    await passGate();
    await settled();
    expect(await foreignRoute()).toBe("refused");
  });
});

describe("the emergency switch", () => {
  const configuration = `validatingwebhookconfiguration/${CONFIGURATION}`;

  test("lets every write through", async () => {
    const patch = { metadata: { annotations: { [DISABLED_ANNOTATION]: "true" } }, webhooks: [] };
    await kubectl("patch", configuration, "--type=merge", "--patch", JSON.stringify(patch));
    await expect.poll(foreignRoute).toBe("admitted");
  });

  test("is undone by neither the overlay nor the controller", async () => {
    await apply();
    // Once the controller has refilled the other configuration, it has had its chance to refill this one.
    await client.patch(MUTATING_CONFIGURATIONS, { name: CONFIGURATION }, "merge", { webhooks: [] });
    await expect.poll(async () => (await mutating())?.webhooks).toHaveLength(1);
    expect((await validating())?.webhooks).toBeUndefined();
  });

  test("is undone by removing its annotation", async () => {
    await kubectl("annotate", configuration, `${DISABLED_ANNOTATION}-`);
    await passGate();
    expect(await foreignRoute()).toBe("refused");
  });
});
