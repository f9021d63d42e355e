// A tenant's first deployment under `unclaimed: Deny`, in the orders that Flux and Helm choose.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { HELM, helm } from "../../../../test/helm/helm.ts";
import { annotated, domain, gateway, ingress, route, withMetadata } from "../../../../test/hostnames/objects.ts";
import { startRig } from "../../../../test/hostnames/rig.ts";
import { Tenant } from "../../../../test/hostnames/tenant.ts";
import { scratchDir } from "../../../../test/scratch.ts";
import { pathOf } from "../../../kube/client.ts";
import { resource } from "../../../kube/object.ts";
import { INGRESSES } from "../model/resources.ts";

let rig, shop;
beforeAll(async () => {
  rig = await startRig(1);
  rig.lead();
  const owner = await Tenant.create(rig.client, "owner");
  shop = await Tenant.create(rig.client, "shop");
  await owner.claim("taken.example");
  await owner.claim("apps.example", { delegateTo: ["*"] });
  await Promise.all(["taken.example", "apps.example"].map((name) => owner.until(name, "Granted")));
});
afterAll(() => rig?.stop());

const named = (name, object) => withMetadata({ namespace: "shop", name }, object);

describe("Flux", () => {
  const FLUX = { fieldManager: "kustomize-controller", force: true };
  const DRY_RUN = { ...FLUX, dryRun: "All" };

  function apply(body, query) {
    const path = pathOf(resource(body.apiVersion, body.kind), body.metadata);
    const headers = { "content-type": "application/apply-patch+yaml" };
    return rig.client.send({ method: "PATCH", path, query, body, headers });
  }

  /** What ApplyAll in fluxcd/pkg's ssa does: sorts by group and kind, dry-runs every object, and then applies each. */
  async function reconcile(objects) {
    const order = ({ apiVersion, kind }) => `${apiVersion.split("/")[0]} ${kind}`;
    const sorted = objects.toSorted((a, b) => (order(a) < order(b) ? -1 : 1));
    const warnings = [];
    for (const query of [DRY_RUN, FLUX]) {
      for (const object of sorted) {
        const reply = await apply(object, query);
        if (reply.status >= 300) return { failed: query === FLUX ? "apply" : "dry run", message: reply.body.message };
        warnings.push(...reply.warnings);
      }
    }
    return { warnings };
  }

  const everything = (name) =>
    [ingress([name]), route([`www.${name}`]), gateway([`*.${name}`]), domain(name)].map((it) => named(name, it));

  test.for(["flux.example", "flux.apps.example"])("applies a Domain for %s with its routes at once", async (name) => {
    const warning = expect.stringContaining("Flux's dry run passes, but the write will be refused unless");
    expect(await reconcile(everything(name))).toEqual({ warnings: [warning, warning, warning] });
    expect(await shop.reason(name)).toBe("Granted");
    expect(await reconcile(everything(name))).toEqual({ warnings: [] });
  });

  test("adds a hostname and its Domain to a route that is there", async () => {
    await reconcile(everything("first.example"));
    const changed = named("first.example", route(["www.first.example", "second.example"]));
    expect(await reconcile([changed, named("second", domain("second.example"))])).not.toHaveProperty("failed");
  });

  test("cannot store a route with no Domain", async () => {
    expect(await reconcile([named("alone", route(["alone.example"]))])).toEqual({
      failed: "apply",
      message: expect.stringContaining("[hostname-ownership/unclaimed]"),
    });
  });

  test.for(["www.taken.example", "apps.example", "*.apps.example", "localhost"])(
    "is refused %s in the dry run, since no Domain could get it",
    async (hostname) => {
      expect(await reconcile([named("theft", route([hostname]))])).toMatchObject({ failed: "dry run" });
    },
  );

  test("anyone else's dry run gets the real verdict", async () => {
    const { status, body } = await apply(named("other", route(["other.example"])), {
      ...DRY_RUN,
      fieldManager: "kubectl",
    });
    expect([status, body.message]).toEqual([403, expect.stringContaining("[hostname-ownership/unclaimed]")]);
  });
});

describe.skipIf(!HELM)("a tenant's chart", () => {
  function deploy(release, objects) {
    const chart = scratchDir();
    mkdirSync(join(chart, "templates"));
    writeFileSync(join(chart, "Chart.yaml"), stringify({ apiVersion: "v2", name: release, version: "1.0.0" }));
    for (const [index, object] of objects.entries()) {
      writeFileSync(join(chart, "templates", `${index}.yaml`), stringify(object));
    }
    return helm(["upgrade", "--install", release, chart, "--namespace", "shop"], rig);
  }
  const hostsOf = async (name) =>
    (await rig.client.get(INGRESSES, { namespace: "shop", name }))?.spec.rules.map(({ host }) => host);

  test("with a route installs as it is", async () => {
    const objects = [route(["route.example"]), domain("route.example")].map((it) => named("route", it));
    expect(await deploy("route", objects)).toMatchObject({ code: 0 });
  });

  test("with an Ingress is refused as it is, since Helm sorts that first", async () => {
    const objects = [domain("plain.example"), ingress(["plain.example"])].map((it) => named("plain", it));
    expect(await deploy("plain", objects)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("[hostname-ownership/unclaimed]"),
    });
  });

  test("installs with both in one List, and takes its Domain along when it goes", async () => {
    const items = [domain("list.example"), ingress(["list.example"])].map((it) => named("list", it));
    expect(await deploy("list", [{ apiVersion: "v1", kind: "List", items }])).toMatchObject({ code: 0 });
    expect(await hostsOf("list")).toEqual(["list.example"]);
    expect(await helm(["uninstall", "list", "--namespace", "shop"], rig)).toMatchObject({ code: 0 });
    expect(await shop.domain("list")).toBeUndefined();
  });

  test("installs and upgrades with its Domain as a hook", async () => {
    const hook = annotated({ "helm.sh/hook": "pre-install,pre-upgrade" }, domain("hook.example"));
    for (const hosts of [["hook.example"], ["hook.example", "www.hook.example"]]) {
      const objects = [ingress(hosts), hook].map((it) => named("hook", it));
      expect(await deploy("hook", objects)).toMatchObject({ code: 0 });
      expect(await hostsOf("hook")).toEqual(hosts);
    }
  });
});
