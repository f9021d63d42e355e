// The reads that a replica makes beside its caches: before a refusal, and while the caches are stale.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { configSchema } from "../../../../test/config.ts";
import { pathFor, requestFor } from "../../../../test/hostnames/fixture.ts";
import { LaggingClient } from "../../../../test/hostnames/lagging.ts";
import { annotated, domain, route, within } from "../../../../test/hostnames/objects.ts";
import { startRig } from "../../../../test/hostnames/rig.ts";
import { strictHostnames } from "../../../../test/hostnames/strict.ts";
import { Tenant } from "../../../../test/hostnames/tenant.ts";
import { testSignal } from "../../../../test/scratch.ts";
import { waitUntil } from "../../../dev/wait.ts";
import { Deadline } from "../../../engine/deadline.ts";
import { verdictOf } from "../../../engine/decision.ts";
import { decide } from "../../../engine/engine.ts";
import { WatchCache, whole } from "../../../kube/cache.ts";
import { ReadBudget } from "../../../kube/read-budget.ts";
import { StateUnavailable, stateOf } from "../../../rules/state.ts";
import { silentLogger } from "../../../support/log.ts";
import { DOMAINS } from "../model/resources.ts";
import { DomainWaiter } from "./before-refusal.ts";
import { Caches } from "./caches.ts";
import { LiveDomains, type NamespaceRead } from "./live-domains.ts";
import { SharedReads } from "./shared-reads.ts";
import { watchForReplica } from "./watch.ts";

const MANY = 205;

let rig, red, large;
beforeAll(async () => {
  rig = await startRig(0);
  rig.lead();
  [red, large] = await Promise.all(["red", "large"].map((namespace) => Tenant.create(rig.client, namespace)));
  await Promise.all(Array.from({ length: MANY }, (_, index) => large.claim(`site-${index}.example`)));
  const isReady = ({ status }) => status?.conditions[0].status === "True";
  await waitUntil("every Domain is Ready", async () => (await rig.client.list(DOMAINS)).every(isReady));
});
afterAll(() => rig?.stop());

function deadline() {
  const made = new Deadline(30_000);
  onTestFinished(() => made.release());
  return made;
}

function newClient() {
  const client = new LaggingClient(rig.client.credentials);
  onTestFinished(() => client.close());
  return client;
}

test("a long first list comes in one piece, and counts only once a watch has caught up with it", async () => {
  const [client, signal] = [newClient(), testSignal()];
  const cache = new WatchCache(client, DOMAINS, { log: silentLogger(), keep: whole, pageSize: 5 });
  const listed = new Promise((resolve) => cache.onChange(resolve));
  void cache.run(signal);
  await listed;
  expect(cache.loaded).toBe(false);
  await cache.whenLoaded(signal);
  expect([...cache.values()]).toHaveLength(MANY);
  expect([...cache.values()]).toEqual(expect.arrayContaining(await rig.client.list(DOMAINS)));
  expect(client.lists.length).toBeLessThan(10);
});

describe("before a refusal", () => {
  const SPENT = { take: () => false } as unknown as ReadBudget;

  async function start(budget = new ReadBudget()) {
    const client = newClient();
    const signal = testSignal();
    const caches = new Caches({ client, log: silentLogger() });
    for (const cache of [caches.claims, caches.domains]) void cache.run(signal);
    await Promise.all([caches.claims.whenLoaded(signal), caches.domains.whenLoaded(signal)]);
    client.lists.length = 0;

    const waiter = new DomainWaiter(caches, new LiveDomains(client), budget);
    /** Resolves to the state of the name's claim when the wait is over. */
    async function waitFor({ namespace }, name) {
      await waiter.waitFor(namespace, [`www.${name}`], deadline());
      return caches.state.claims.get(name)?.state;
    }
    return { client, caches, waitFor };
  }

  test.for(["red", "large"])("a new Domain in %s is waited for, however late the watch is", async (namespace) => {
    const { client, waitFor } = await start();
    client.lag = 700;
    const tenant = new Tenant(rig.client, namespace);
    await tenant.claim(`late-${namespace}.example`);
    expect(await waitFor(tenant, `late-${namespace}.example`)).toBe("Granted");
  });

  test("with the budget spent, a small namespace's new Domain is waited for, however late the watch is", async () => {
    const { client, waitFor } = await start(SPENT);
    client.lag = 700;
    await red.claim("flooded.example");
    expect(await waitFor(red, "flooded.example")).toBe("Granted");
  });

  test("with the budget spent, a name that its holder has just shared is waited for, however late the watch is", async () => {
    await red.claim("lent.example");
    await red.until("lent.example", "Granted");
    const { client, caches, waitFor } = await start(SPENT);
    client.lag = 700;
    await red.amend("lent.example", { sharedWith: ["guest"] });
    await waitFor({ namespace: "guest" }, "lent.example");
    expect(caches.state.claims.get("lent.example")?.sharedWith).toEqual(["guest"]);
  });

  test("with the budget spent, a large namespace's new Domain is waited for while the watch is healthy", async () => {
    const [{ client, waitFor }, { caches: prompt }] = await Promise.all([start(SPENT), start()]);
    client.lag = 100;
    await large.claim("crowded.example");
    // The event has left the API server, so only the delay above is left, however busy the machine is.
    await prompt.until(() => prompt.state.domains.named("crowded.example").length > 0, testSignal());
    expect(await waitFor(large, "crowded.example")).toBe("Granted");
  });

  test("a refusal does not share a read that started before it", async () => {
    const live = new LiveDomains(rig.client);
    const reads = new SharedReads(live, new ReadBudget());
    const read = live.inNamespace.bind(live);
    const second = await new Promise<NamespaceRead | undefined>((resolve) => {
      // The first answer is held up until a Domain has been created, and its route has arrived.
      live.inNamespace = async (...args) => {
        live.inNamespace = read;
        const answer = await read(...args);
        await red.claim("meanwhile.example");
        resolve(reads.withinBudget("red", 1, "red"));
        return answer;
      };
      void reads.withinBudget("red", 1, "red");
    });
    expect(second?.domains?.map(({ domainName }) => domainName)).toContain("meanwhile.example");
  });

  test("a large namespace is counted, and not listed", async () => {
    const live = new LiveDomains(rig.client);
    const { caches } = await start();
    const count = caches.countIn("large");
    expect(count).toBeGreaterThanOrEqual(MANY);
    expect(await live.inNamespace("large", count)).toMatchObject({ count, domains: undefined });
  });

  test("refusals that arrive together share one read", async () => {
    const { client, waitFor } = await start();
    await Promise.all(Array.from({ length: 500 }, (_, index) => waitFor(red, `free-${index}.example`)));
    expect(client.lists.filter((path) => path.includes("/red/"))).toHaveLength(1);
  });

  test("a flood of refusals takes no read from another namespace", async () => {
    const budget = new ReadBudget();
    const { client, waitFor } = await start(budget);
    client.lag = 700;
    await large.claim("neighbour.example");
    while (budget.take("red"));
    const flood = Array.from({ length: 500 }, (_, index) => waitFor(red, `free-${index}.example`));
    expect(await waitFor(large, "neighbour.example")).toBe("Granted");
    await Promise.all(flood);
  });
});

describe("with no cache to trust", () => {
  let blue;
  beforeAll(async () => {
    blue = await Tenant.create(rig.client, "blue");
    await red.claim("tree.example", { sharedWith: ["partner"], delegateTo: ["blue"] });
    await blue.claim("a.tree.example");
    await blue.until("a.tree.example", "Granted");
  });

  /** A replica whose caches never run. It resolves to the codes of a write's violations. */
  function start(written = {}) {
    const context = { client: newClient(), log: silentLogger(), budget: new ReadBudget() };
    const watched = watchForReplica({ ...context, config: configSchema.parse(strictHostnames(written)) });
    return async (namespace, bare, rule = "hostname-ownership") => {
      const object = within(namespace, bare);
      const review = { request: requestFor({ object }), deadline: deadline() };
      const state = stateOf([], [await watched.readLive(review.request, review.deadline)]);
      const decision = await decide(pathFor(rule, { object, config: written }).rules, { ...review, state });
      expect(verdictOf(decision)).not.toBe("undecided");
      return decision.violations.map(({ code }) => code);
    };
  }

  test.for([
    ["red", "www.tree.example", []],
    ["red", "*.tree.example", []],
    ["partner", "www.tree.example", []],
    ["blue", "www.a.tree.example", []],
    ["large", "www.site-1.example", []],
    ["blue", "www.tree.example", ["taken"]],
    ["red", "www.a.tree.example", ["taken"]],
    ["red", "www.nobody.example", ["unclaimed"]],
  ] as const)("a route in %s for %s has the violations %j", async ([namespace, hostname, codes]) => {
    expect(await start()(namespace, route([hostname]))).toEqual(codes);
  });

  test("under unclaimed: Allow, the claim for a name in an annotation is read too", async () => {
    const rules = { "hostname-ownership": { annotations: ["example.com/hosts"] } };
    const judge = start({ domains: { unclaimed: "Allow" }, rules });
    const object = annotated({ "example.com/hosts": "tree.example" }, route(["nobody.example"]));
    expect(await judge("blue", object)).toEqual(["taken"]);
  });

  test("a Domain for another's name is refused", async () => {
    expect(await start()("blue", domain("tree.example"), "domain-conflict")).toEqual(["taken"]);
  });

  test("a route that was just refused is admitted right after its Domain is created", async () => {
    const judge = start();
    expect(await judge("blue", route(["fresh.example"]))).toEqual(["unclaimed"]);
    await blue.claim("fresh.example");
    expect(await judge("blue", route(["fresh.example"]))).toEqual([]);
  });

  test.for([
    ["a wildcard that may cover others' names", "blue", ["*.example"], { domains: { unclaimed: "Allow" } }],
    ["a refusal in a large namespace", "large", ["nobody.example"], {}],
    ["a write with very many names", "red", Array.from({ length: 70 }, (_, index) => `${index}x.tree.example`), {}],
  ] as const)("%s is left undecided", async ([, namespace, hostnames, config]) => {
    await expect(start(config)(namespace, route(hostnames))).rejects.toThrow(StateUnavailable);
  });
});
