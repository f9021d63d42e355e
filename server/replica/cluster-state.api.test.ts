// Whose share of the live reads each read comes out of, and what a replica does while its caches cannot serve.
import { expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { startFaultyProxy } from "../../test/faulty-proxy.ts";
import { routeReview, ROUTES_PATH } from "../../test/review-fixtures.ts";
import { testSignal } from "../../test/scratch.ts";
import { Deadline } from "../engine/deadline.ts";
import { kinds } from "../kube/kinds.ts";
import { StateForbidden, StateUnavailable } from "../rules/state.ts";
import { silentLogger } from "../support/log.ts";
import { MINUTE } from "../support/time.ts";
import { ClusterState } from "./cluster-state.ts";
import { useCluster } from "./testing/cluster.ts";

const cluster = useCluster();

function start({ client = cluster.plane.client, lookups = [], trustLimit = MINUTE } = {}) {
  const fixed = { config: parseConfig(), log: silentLogger(), scopeKinds: [], features: [] };
  const state = new ClusterState({ ...fixed, client, lookups, trustLimit });
  void state.run(testSignal());
  return state;
}

const readMany = (state, count) =>
  Promise.allSettled(Array.from({ length: count }, (_, index) => state.get(kinds.Namespace, `absent-${index}`)));
const failedIn = (reads) => reads.filter(({ status }) => status === "rejected");
const unavailable = (response) => response.writeHead(503).end("{}");

test("one namespace's flood of reads leaves another its own, even of the same cluster-scoped kind", async () => {
  const state = start();
  const flood = readMany(state.stateFor({ namespace: "team-a" }), 150);
  const neighbour = readMany(state.stateFor({ namespace: "team-b" }), 10);
  expect(failedIn(await flood)).not.toEqual([]);
  expect(failedIn(await neighbour)).toEqual([]);
});

test("an audit waits for its reads, and takes none from a write", async () => {
  const state = start();
  const audit = readMany(state.stateForAudit(), 130);
  const write = readMany(state.stateFor({}), 50);
  expect(failedIn([...(await audit), ...(await write)])).toEqual([]);
});

test("a kind that is forbidden is told apart from one that cannot be read now", async () => {
  const forbidden = start({ client: cluster.asWebhook, lookups: [kinds.Node] });
  const errorOf = (state) =>
    Promise.resolve()
      .then(() => state.list(kinds.Node))
      .catch((error) => error.constructor);
  expect(await errorOf(forbidden)).toBe(StateUnavailable);
  await expect.poll(() => errorOf(forbidden)).toBe(StateForbidden);
  expect(forbidden.isFresh()).toBe(true);
});

test("a workload's review waits for the caches of the mutators that its Pods will meet", async () => {
  const proxy = await startFaultyProxy(cluster.plane.client);
  proxy.intercept = (_, response) => unavailable(response);
  const state = start({ client: proxy.client, lookups: [kinds.Service] });
  await expect.poll(() => proxy.calls.length).toBeGreaterThan(2);

  const rule = { name: "validator", lookups: [], podMutators: [{ lookups: [kinds.Service] }] };
  const deadline = new Deadline(MINUTE);
  proxy.intercept = () => {};
  const prepared = await state.catchUpFor([rule], {}, deadline).finally(() => deadline.release());
  expect(prepared.state.list(kinds.Service)).not.toEqual([]);
});

test("a replica whose first list of Domains has failed decides from live reads", async () => {
  const proxy = await startFaultyProxy(cluster.asWebhook);
  proxy.intercept = ({ limit, fieldSelector }, response) => limit === "500" && !fieldSelector && unavailable(response);
  const replica = await cluster.start({ client: proxy.client });
  await expect.poll(() => replica.unreadyReasons()).toEqual(["the caches have not loaded"]);

  const path = `${ROUTES_PATH}?timeout=30s`;
  const from = async (namespace) => (await replica.post(routeReview(namespace, "shop.example.com"), { path })).response;
  expect(await from("team-a")).toMatchObject({ allowed: true });
  expect(await from("team-b")).toMatchObject({ allowed: false, status: { code: 403 } });
});
