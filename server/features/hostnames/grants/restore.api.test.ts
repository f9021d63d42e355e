// Who owns what, after everything is deleted and a backup is applied with kubectl.
import { afterAll, beforeAll, expect, test } from "vitest";
import { startRig } from "../../../../test/hostnames/rig.ts";
import { Tenant } from "../../../../test/hostnames/tenant.ts";
import { DOMAIN_CLAIMS, DOMAINS } from "../model/resources.ts";

let rig, leader, zoo, app, cart, third;
beforeAll(async () => {
  rig = await startRig(1, { domains: { unclaimed: "Allow" } });
  leader = rig.lead();
  const namespaces = ["zoo", "app", "cart", "third"];
  [zoo, app, cart, third] = await Promise.all(namespaces.map((namespace) => Tenant.create(rig.client, namespace)));
});
afterAll(() => rig?.stop());

async function hold(tenant, name, terms?) {
  expect(await tenant.claim(name, terms)).toBe("admitted");
  await tenant.until(name, "Granted");
}

const save = async (kinds) => JSON.parse((await rig.kubectl(["get", kinds, "-A", "-o", "json"])).stdout);

async function apply(saved) {
  expect(await rig.kubectl(["apply", "-f", "-"], { input: JSON.stringify(saved) })).toMatchObject({ code: 0 });
}

async function loseEverything() {
  await leader.stop();
  for (const kind of [DOMAINS, DOMAIN_CLAIMS]) {
    for (const { metadata } of await rig.client.list(kind)) await rig.client.delete(kind, metadata);
  }
  leader = rig.lead();
}

const holders = async () =>
  (await rig.client.list(DOMAIN_CLAIMS)).map(
    ({ metadata, spec }) => `${metadata.name} ${spec.namespace} ${spec.state}`,
  );

test("Domains alone restore a chain of delegations in every order, and only its owner gets the zone", async () => {
  await hold(zoo, "example.com", { delegateTo: ["app"] });
  await hold(app, "shop.example.com", { delegateTo: ["cart"] });
  await hold(cart, "pay.shop.example.com");
  const before = await holders();
  const { items } = await save("domains");

  for (const order of [
    "app cart zoo",
    "app zoo cart",
    "cart app zoo",
    "cart zoo app",
    "zoo app cart",
    "zoo cart app",
  ]) {
    await loseEverything();
    for (const namespace of order.split(" ")) {
      const domain = items.find(({ metadata }) => metadata.namespace === namespace);
      await apply(domain);
      await expect.poll(() => new Tenant(rig.client, namespace).reason(domain.metadata.name)).toBeDefined();
    }
    await expect.poll(holders, { message: order }).toEqual(before);
  }
  expect(await third.claim("www.example.com")).toContain("domain-conflict/not-delegated");

  await loseEverything();
  await apply(items.find(({ metadata }) => metadata.namespace === "app"));
  await app.until("shop.example.com", "Granted");
  await third.claim("example.com", { delegateTo: ["*"] });
  await third.until("example.com", "CoversTakenName");
});

test("offering to delegate does not get a tenant the zone above another's name", async () => {
  await hold(app, "shop.alone.example");
  await expect.poll(() => third.tryServing("shop.alone.example")).toContain("hostname-ownership/taken");
  expect(await third.claim("alone.example", { delegateTo: ["app"] })).toContain("domain-conflict/covers-taken");
});

test("with their claims, Domains are restored even where they could not be granted afresh", async () => {
  await loseEverything();
  await hold(zoo, "example.org", { delegateTo: ["app"], sharedWith: ["cart"] });
  await hold(app, "shop.example.org");
  await zoo.amend("example.org", { delegateTo: null });
  expect(await cart.serve("www.example.org")).toBe("admitted");
  const before = await holders();
  const saved = await save("domainclaims,domains");

  await loseEverything();
  await apply(saved);
  await zoo.until("example.org", "Granted");
  await app.until("shop.example.org", "Granted");
  expect(await holders()).toEqual(before);
});

test("an administrator grants a name that others serve by creating its claim", async () => {
  await app.serve("www.served.example");
  await zoo.claim("served.example", { sharedWith: ["app"] });
  await zoo.until("served.example", "HostInUse");
  const claim = { metadata: { name: "served.example" }, spec: { namespace: "zoo", state: "Granted" } };
  await rig.client.create(DOMAIN_CLAIMS, claim);
  await zoo.until("served.example", "Granted");
  await expect.poll(() => app.tryServing("new.served.example")).toBe("admitted");
});
