import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { configSchema } from "../../../../test/config.ts";
import { startRig } from "../../../../test/hostnames/rig.ts";
import { Tenant } from "../../../../test/hostnames/tenant.ts";
import { testSignal } from "../../../../test/scratch.ts";
import { waitUntil } from "../../../dev/wait.ts";
import { kinds } from "../../../kube/kinds.ts";
import { silentLogger } from "../../../support/log.ts";
import { DOMAIN_CLAIMS, DOMAINS, HTTP_ROUTES, INGRESSES, ROUTING_KINDS } from "../model/resources.ts";
import { Cluster } from "./cluster.ts";

// The controller alone. No webhook is registered, so everything is stored, as when admission loses a race.

const QUICK = { grace: 300, routeWatchSeconds: 1 };

let rig, red, blue, green, platform;
beforeAll(async () => {
  rig = await startRig(0, { platformNamespaces: ["platform"] });
  [red, blue, green, platform] = await Promise.all(
    ["red", "blue", "green", "platform"].map((namespace) => Tenant.create(rig.client, namespace)),
  );
});
afterAll(() => rig?.stop());

const claimFor = async (name) => (await rig.client.get(DOMAIN_CLAIMS, { name }))?.spec;
const gone = (name) => waitUntil(`the claim ${name} is gone`, async () => !(await claimFor(name)));

async function hold(tenant, name, terms?) {
  await tenant.claim(name, terms);
  await tenant.until(name, "Granted");
}

async function eventsOf({ namespace }, name) {
  const events = await rig.client.list(kinds.Event, { namespace, fieldSelector: `involvedObject.name=${name}` });
  return events.map(({ type, reason }) => `${type} ${reason}`).toSorted();
}

function lead(options?) {
  const leader = rig.lead({ timings: QUICK, ...options });
  onTestFinished(leader.stop);
  return leader;
}

describe("conflicts", () => {
  beforeAll(async () => {
    // Stored before the leader starts, so that it is sure to know of them.
    for (const kind of ROUTING_KINDS) await red.serve(`www.${kind.plural}.example`, kind);
    await red.serve("www.lent.example");
    await red.serve("*.wide.example");
    await red.serve("*.narrow.example", INGRESSES);
    await red.serve("*.parent.example");
    await red.serve("www.kept.parent.example");
    await platform.serve("*.gateway.example");
    await platform.serve("status.shop.gateway.example");
    // The stand-in CRDs store any shape, and one that cannot be read must not stop the leader.
    await rig.client.create(HTTP_ROUTES, { metadata: { namespace: "green", name: "odd" }, spec: { hostnames: 42 } });
    return rig.lead().stop;
  });

  test("a free name is granted, with a claim that copies its terms", async () => {
    await hold(red, "free.example", { sharedWith: ["blue"] });
    expect(await claimFor("free.example")).toMatchObject({ namespace: "red", state: "Granted", sharedWith: ["blue"] });
    await expect.poll(() => eventsOf(red, "free.example")).toEqual(["Normal Granted"]);
  });

  test("a change of terms reaches the claim and observedGeneration, and is no transition", async () => {
    await hold(red, "terms.example", { sharedWith: ["blue"] });
    const before = await red.condition("terms.example");
    await red.amend("terms.example", { sharedWith: null, delegateTo: ["green"] });
    await expect.poll(() => red.condition("terms.example")).toEqual({ ...before, observedGeneration: 2 });
    const { sharedWith, delegateTo } = await claimFor("terms.example");
    expect({ sharedWith, delegateTo }).toEqual({ sharedWith: undefined, delegateTo: ["green"] });
  });

  test.for([
    ["another's name", "secret.one.example", "secret.one.example", "NameTaken"],
    ["a name below another's", "two.example", "mine.two.example", "NotDelegated"],
    ["a name above another's", "secret.three.example", "three.example", "CoversTakenName"],
  ])("%s is declined, in words that give nothing away", async ([, held, wanted, reason]) => {
    await hold(red, held);
    await blue.claim(wanted);
    await blue.until(wanted, reason);
    const { status, message } = await blue.condition(wanted);
    expect(status).toBe("False");
    expect(message.replaceAll(wanted, "")).not.toMatch(/\bred\b|example/);
    expect((await claimFor(wanted))?.namespace).not.toBe("blue");
    await expect.poll(() => eventsOf(blue, wanted)).toEqual([`Warning ${reason}`]);
  });

  test("a name that only ends like another's is no conflict, nor is one's own name", async () => {
    await hold(red, "shop.alike.example");
    await hold(blue, "notshop.alike.example");
    await hold(red, "eu.shop.alike.example");
  });

  test("a platform namespace may claim above others, but not below them", async () => {
    await hold(red, "shop.corp.example");
    await hold(platform, "corp.example");
    await platform.claim("eu.shop.corp.example");
    await platform.until("eu.shop.corp.example", "NotDelegated");
  });

  test("a delegation frees a waiting Domain, which outlives the delegation", async () => {
    await hold(red, "tree.example");
    await blue.claim("a.tree.example");
    await blue.until("a.tree.example", "NotDelegated");
    await red.amend("tree.example", { delegateTo: ["blue"] });
    await blue.until("a.tree.example", "Granted");

    await red.amend("tree.example", { delegateTo: null });
    await expect.poll(() => claimFor("tree.example")).not.toHaveProperty("delegateTo");
    await blue.claim("b.tree.example");
    await blue.until("b.tree.example", "NotDelegated");
    expect(await blue.reason("a.tree.example")).toBe("Granted");
  });

  test("a delegation to anyone does not reach below a delegate's name", async () => {
    await hold(red, "open.example", { delegateTo: ["*"] });
    await hold(blue, "a.open.example");
    await green.claim("x.a.open.example");
    await green.until("x.a.open.example", "NotDelegated");
  });

  test("a second Domain for a name is a duplicate, and takes over when the first goes", async () => {
    await hold(red, "twice.example");
    await red.claim("twice.example", {}, "second");
    await red.until("second", "Duplicate");
    await red.giveUp("twice.example");
    await red.until("second", "Granted");
  });

  test("a public suffix is declined even when the webhook let it through", async () => {
    await red.claim("co.uk");
    await red.until("co.uk", "InvalidName");
    expect(await claimFor("co.uk")).toBeUndefined();
  });

  test.for(ROUTING_KINDS)("a hostname in another namespace's $kind blocks the name until it goes", async (kind) => {
    const name = `${kind.plural}.example`;
    await blue.claim(name);
    await blue.until(name, "HostInUse");
    expect((await blue.condition(name)).message).not.toMatch(/\bred\b|www/);
    await red.stopServing(`www.${name}`, kind);
    await blue.until(name, "Granted");
  });

  test("a hostname in use blocks a Domain that offers to share it, unless that is a platform namespace's", async () => {
    await blue.claim("lent.example", { sharedWith: ["red"] });
    await blue.until("lent.example", "HostInUse");
    await hold(platform, "lent.example", { sharedWith: ["red"] });
  });

  test("another's wildcard blocks the names that it matches: any depth in a route, one label in an Ingress", async () => {
    for (const name of ["a.b.wide.example", "a.narrow.example"]) {
      await blue.claim(name);
      await blue.until(name, "HostInUse");
    }
    await hold(blue, "a.b.narrow.example");
  });

  test("a platform's hostnames and a delegating owner's wildcard do not block, but the owner's exact host does", async () => {
    await hold(blue, "shop.gateway.example");
    await hold(red, "parent.example", { delegateTo: ["blue"] });
    await hold(blue, "child.parent.example");
    await blue.claim("kept.parent.example");
    await blue.until("kept.parent.example", "HostInUse");
  });
});

describe.concurrent("release", () => {
  let leader;
  beforeAll(() => {
    leader = rig.lead({ timings: QUICK });
    return leader.stop;
  });
  const held = (name) => waitUntil(`the release of ${name} waits`, () => leader.isHolding(name));

  test("an unused name is released, and goes to the Domain that waited for it", async ({ expect }) => {
    await hold(red, "passed.example");
    expect((await red.domain("passed.example")).metadata.finalizers).toBeUndefined();
    await blue.claim("passed.example");
    await blue.until("passed.example", "NameTaken");
    await red.giveUp("passed.example");
    await blue.until("passed.example", "Granted");
  });

  test("a name in use keeps others out, even one that offers to share, until its last object goes", async ({
    expect,
  }) => {
    await hold(red, "busy.example");
    await red.serve("www.busy.example");
    await red.giveUp("busy.example");
    await blue.claim("busy.example", { sharedWith: ["red"] });
    await held("busy.example");
    expect(await claimFor("busy.example")).toMatchObject({ namespace: "red", state: "Releasing" });
    await blue.until("busy.example", "AwaitingRelease");
    await red.stopServing("www.busy.example");
    await blue.until("busy.example", "Granted");
  });

  test("a name moves, while it is served, to a namespace that it was shared with", async ({ expect }) => {
    await hold(red, "moved.example", { sharedWith: ["blue"] });
    await blue.serve("www.moved.example");
    const { metadata } = await rig.client.get(DOMAIN_CLAIMS, { name: "moved.example" });
    await green.claim("moved.example", { sharedWith: ["blue"] });
    await red.giveUp("moved.example");
    await hold(blue, "moved.example");
    expect((await rig.client.get(DOMAIN_CLAIMS, metadata)).metadata.uid).toBe(metadata.uid);
    await green.until("moved.example", "NameTaken");
  });

  test("a claim goes although it is in use, if a granted name above covers its users", async () => {
    await hold(red, "outer.example");
    await hold(red, "inner.outer.example");
    await red.serve("www.inner.outer.example");
    await red.giveUp("inner.outer.example");
    await gone("inner.outer.example");
  });

  test("of nested names that are given up together, the one nearest to a hostname in use stays", async ({ expect }) => {
    await hold(red, "both.example");
    await hold(red, "inner.both.example");
    await red.serve("www.inner.both.example");
    await red.giveUp("both.example");
    await red.giveUp("inner.both.example");
    await gone("both.example");
    await held("inner.both.example");
    expect(await claimFor("inner.both.example")).toMatchObject({ state: "Releasing" });
  });
});

describe("across leaders", () => {
  test("the same namespace takes a name back within the grace period, ahead of one that waited", async () => {
    lead({ timings: {} });
    await hold(red, "back.example");
    await red.giveUp("back.example");
    await blue.claim("back.example");
    await blue.until("back.example", "AwaitingRelease");
    await hold(red, "back.example");
    await blue.until("back.example", "NameTaken");
  });

  test("a Domain that was deleted while nobody led is released", async () => {
    const first = lead();
    await hold(red, "orphan.example");
    await first.stop();
    await red.giveUp("orphan.example");
    lead();
    await gone("orphan.example");
  });

  test("a new leader writes nothing about settled Domains", async () => {
    const { client } = lead({ timings: {} });
    // Its first look at every other name comes before its second look at this one.
    await hold(red, "newcomer.example");
    const aboutOthers = client.writes.filter((write) => !write.includes("newcomer") && !write.endsWith("/events"));
    expect(aboutOthers).toEqual(["POST /apis/gatehouse.dev/v1alpha1/domainclaims"]);
  });

  test("a new leader is told of each name once", async () => {
    const signal = testSignal();
    const cluster = new Cluster({ client: rig.client, config: configSchema.parse({}), log: silentLogger() });
    void cluster.run(signal);
    await cluster.whenLoaded(signal);
    const announced = [];
    cluster.subscribe(signal, { changed: (name) => announced.push(name), statusChanged() {}, used() {} });
    const told = announced.toSorted((a, b) => a.localeCompare(b));

    const [domains, claims] = [await rig.client.list(DOMAINS), await rig.client.list(DOMAIN_CLAIMS)];
    const names = new Set([
      ...domains.map(({ spec }) => spec.domainName),
      ...claims.map(({ metadata }) => metadata.name),
    ]);
    expect(claims.length).toBeGreaterThan(0);
    expect(told).toEqual([...names].toSorted((a, b) => a.localeCompare(b)));
  });

  test("one namespace's backlog does not hold up another's Domain", async () => {
    const backlog = Array.from({ length: 150 }, (_, index) => `backlog-${index}.example`);
    await Promise.all(backlog.map((name) => blue.claim(name)));
    // Listed by namespace, so a queue that kept to the order of arrival would come to this one last.
    await red.claim("prompt.example");
    const { client } = lead({ timings: {} });
    await red.until("prompt.example", "Granted");
    await blue.until(backlog.toSorted().at(-1), "Granted");
    const statuses = client.writes.filter((write) => /(backlog-|prompt).*\/status$/.test(write));
    expect(statuses.findIndex((write) => write.includes("prompt"))).toBeLessThan(backlog.length / 2);
  });

  test("Domains that wait together, as after a restore, are decided shortest name first", async () => {
    await green.serve("www.x.a.restored.example");
    await green.claim("x.a.restored.example");
    await green.claim("b.restored.example");
    await blue.claim("a.restored.example", { delegateTo: ["green"] });
    await red.claim("restored.example", { delegateTo: ["blue"] });
    lead();
    await red.until("restored.example", "Granted");
    await blue.until("a.restored.example", "Granted");
    await green.until("x.a.restored.example", "Granted");
    await green.until("b.restored.example", "NotDelegated");
  });

  test("lost claims are rebuilt for those who held them, even where they could not be granted afresh", async () => {
    const first = lead();
    await hold(red, "lost.example", { delegateTo: ["blue"] });
    await hold(blue, "a.lost.example");
    await red.amend("lost.example", { delegateTo: null });
    await green.serve("stray.lost.example");
    await hold(red, "shop.wanted.example");
    await green.claim("wanted.example");
    await green.until("wanted.example", "CoversTakenName");
    await first.stop();

    const holders = async () =>
      (await rig.client.list(DOMAIN_CLAIMS))
        .filter(({ spec }) => spec.state === "Granted")
        .map(({ metadata, spec }) => `${metadata.name} ${spec.namespace}`);
    const before = await holders();
    expect(before).toContain("a.lost.example blue");
    await rig.kubectl(["delete", "domainclaims", "--all", "--wait=false"]);
    lead();
    await expect.poll(holders).toEqual(expect.arrayContaining(before));
    expect(await green.reason("wanted.example")).toBe("CoversTakenName");
  });

  test("two leaders, one with a late watch, make one claim and one Event for a Domain", async () => {
    const late = lead();
    await hold(red, "beforehand.example");
    late.client.lag = 500;
    const prompt = lead();
    await hold(red, "once.example");
    const { metadata } = await rig.client.get(DOMAIN_CLAIMS, { name: "once.example" });
    await prompt.stop();
    // It has acted on the older events by the time that it has granted this.
    await hold(red, "afterwards.example");
    expect((await rig.client.get(DOMAIN_CLAIMS, metadata)).metadata).toEqual(metadata);
    await expect.poll(() => eventsOf(red, "once.example")).toEqual(["Normal Granted"]);
  });
});

describe("in kubectl", () => {
  const kubectl = async (...args) => (await rig.kubectl(args)).stdout;

  test("wait, get and describe show what was decided", async () => {
    lead();
    await red.claim("seen.example", { sharedWith: ["blue"] }, "seen");
    expect(await kubectl("wait", "-n", "red", "--for=condition=Ready", "domain/seen")).toContain("condition met");
    expect(await kubectl("get", "-n", "red", "domain/seen", "-o", "wide")).toMatch(
      /^NAME +DOMAIN +READY +REASON +AGE +SHARED WITH +DELEGATE TO +MESSAGE\nseen +seen.example +True +Granted +\w+ +\["blue"\] +This/,
    );
    expect(await kubectl("get", "domainclaim/seen.example")).toMatch(/HOLDER +STATE.*\nseen.example +red +Granted/);
    await expect.poll(() => kubectl("describe", "-n", "red", "domain/seen")).toMatch(/Events:[^]*Normal +Granted/);
  });

  test("explain describes every field", async () => {
    await expect.poll(() => kubectl("explain", "domain.spec")).toMatch(/delegateTo[^]*domainName[^]*sharedWith/);
    for (const path of ["domain.spec", "domain.status.conditions", "domainclaim.spec", "domainclaim.spec.source"]) {
      const text = await kubectl("explain", path);
      expect(text).toContain("FIELDS:");
      expect(text).not.toContain("<no description>");
    }
  });

  test("the schema refuses a new domainName and a sharedWith of everyone, and says what to do", async () => {
    await red.claim("fixed.example");
    await expect(red.amend("fixed.example", { domainName: "other.example" })).rejects.toThrow(/Create a Domain for/);
    await expect(red.amend("fixed.example", { sharedWith: ["*"] })).rejects.toThrow(/put "\*" in delegateTo/);
  });

  test("the roles that aggregate to view and admin reach Domains, but neither their status nor claims", async () => {
    const can = async (role, ...what) => (await kubectl("auth", "can-i", "-n", "red", `--as=${role}`, ...what)).trim();
    for (const role of ["view", "admin"]) {
      // No controller manager runs here to do the aggregating.
      const selector = `rbac.authorization.k8s.io/aggregate-to-${role}=true`;
      const roles = await kubectl("get", "clusterroles", "-l", selector, "-o", "name");
      const [ours] = /gatehouse\S*/.exec(roles);
      await kubectl("create", "clusterrolebinding", `test-${role}`, `--clusterrole=${ours}`, `--user=${role}`);
    }
    await expect.poll(() => can("admin", "create", "domains")).toBe("yes");
    expect(await can("view", "list", "domains")).toBe("yes");
    expect(await can("view", "create", "domains")).toBe("no");
    expect(await can("admin", "update", "domains", "--subresource=status")).toBe("no");
    expect(await can("admin", "list", "domainclaims")).toBe("no");
  });
});
