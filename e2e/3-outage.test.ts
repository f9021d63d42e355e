import { readFile } from "node:fs/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { HTTP_ROUTES } from "../server/features/hostnames/model/resources.ts";
import { kinds } from "../server/kube/kinds.ts";
import type { KubeObject, Resource } from "../server/kube/object.ts";
import { CONFIGURATION, CONTROLLER, DISABLED_ANNOTATION } from "../test/names.ts";
import { client, inSystem, kubectl, kubectlApply, passGate, ROOT } from "./support/cluster.ts";
import { mutating, registeredPaths, validating } from "./support/configurations.ts";
import { apply } from "./support/overlay.ts";
import { settled } from "./support/pods.ts";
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
      await inSystem(
        "wait",
        "pods",
        `--selector=app.kubernetes.io/component=${component}`,
        "--for=delete",
        "--timeout=2m",
      );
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

  test("the emergency switch lets every write through", async () => {
    const [mutators, validators] = [await mutating(), await validating()];
    await throwSwitch();
    await expect.poll(foreignRoute).toBe("admitted");

    // The entries go back, because the next test must start the pods while every call fails.
    const metadata = { annotations: { [DISABLED_ANNOTATION]: null } };
    const restore = (resource: Resource<KubeObject>, webhooks: unknown) =>
      client.patch(
        resource,
        { name: CONFIGURATION },
        "merge",
        { metadata, webhooks },
        { query: { fieldManager: CONTROLLER } },
      );
    await restore(kinds.MutatingWebhookConfiguration, mutators?.webhooks);
    await restore(kinds.ValidatingWebhookConfiguration, validators?.webhooks);
    await expect.poll(foreignRoute).toBe("failed");
  });

  test("the system comes back unaided", async () => {
    await apply();
    await passGate();
    await settled();
    expect(await foreignRoute()).toBe("refused");
  });
});

describe("the emergency switch", () => {
  const switchOff = (kind: string) => kubectl("annotate", kind, CONFIGURATION, `${DISABLED_ANNOTATION}-`);

  test("is undone by neither the overlay nor the controller", async () => {
    await throwSwitch();
    await apply();
    // Once the controller has refilled one configuration, it has had its chance to refill the other.
    await switchOff("mutatingwebhookconfiguration");
    await expect.poll(async () => (await mutating())?.webhooks).toHaveLength(1);
    expect((await validating())?.webhooks).toBeUndefined();
    expect(await foreignRoute()).toBe("admitted");
  });

  test("is undone by removing its annotation", async () => {
    await switchOff("validatingwebhookconfiguration");
    await passGate();
    expect(await foreignRoute()).toBe("refused");
  });
});

/** Runs the runbook's first command, as it is printed there. */
async function throwSwitch() {
  const runbook = await readFile(`${ROOT}docs/runbook.md`, "utf8");
  const [, command = ""] = /```sh\nkubectl ([^`]+)\n```/.exec(runbook) ?? [];
  await kubectl(...command.replaceAll("'", "").split(/[\s\\]+/));
}
