import { once } from "node:events";
import { connect } from "node:tls";
import { describe, expect, onTestFinished, test } from "vitest";
import { callsTo, configMapReview, routeReview, ROUTES_PATH } from "../../test/review-fixtures.ts";
import { KubeClient } from "../kube/client.ts";
import { resource } from "../kube/object.ts";
import { defineRule } from "../rules/define.ts";
import { pause } from "../support/time.ts";
import { useCluster } from "./testing/cluster.ts";
import { startLink } from "./testing/link.ts";
import { Load, LOAD_LIMITS } from "./transport/capacity.ts";
import { HandOff } from "./transport/hand-off.ts";

const cluster = useCluster();
const own = () => routeReview("team-a", "www.shop.example.com");
const stolen = () => routeReview("team-b", "www.shop.example.com");
const HANDED_OFF = { status: 503, headers: { "retry-after": "0", connection: "close" } };

/** Sends a call's headers and nothing more. */
async function stall(replica, bytes, query = "") {
  const socket = connect({ host: "127.0.0.1", port: replica.port, ...replica.tls }).on("error", () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, "secureConnect");
  const headers = `host: x\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: ${bytes}`;
  socket.write(`POST ${ROUTES_PATH}${query} HTTP/1.1\r\n${headers}\r\n\r\n`);
  return socket;
}

const inFlight = (replica) => expect.poll(() => replica.metric("gatehouse_reviews_in_flight"));

const SERVICES = resource("v1", "Service");
const needsService = defineRule({
  name: "needs-service",
  match: [resource("v1", "ConfigMap")],
  lookups: [SERVICES],
  probe: { object: { apiVersion: "v1", kind: "ConfigMap" } },
  validate: async (_, { state, namespace }) =>
    (await state.get(SERVICES, "web", namespace)) ? [] : [{ code: "no", field: "", message: "No.", remedy: "Add it." }],
});
const lookingUp = { path: "/validate/rules/needs-service/configmaps" };

describe("bounded work", () => {
  test("past the limit of reviews in flight, calls are handed off until there is room", async () => {
    const replica = await cluster.ready({ limits: { ...LOAD_LIMITS, requests: 4, delay: Infinity } });
    const stalled = await Promise.all(Array.from({ length: 4 }, () => stall(replica, 100)));
    await inFlight(replica).toBe(4);
    expect(await replica.post(own())).toMatchObject(HANDED_OFF);
    expect(await replica.metric('gatehouse_handoffs_total{reason="requests"}')).toBe(1);

    stalled[0].destroy();
    await inFlight(replica).toBe(3);
    expect((await replica.post(own())).response.allowed).toBe(true);
  });

  test("a large body keeps other large ones out, but no small one", async () => {
    const replica = await cluster.ready();
    await stall(replica, 32 * 2 ** 20);
    await inFlight(replica).toBe(1);
    expect(await replica.post({ ...own(), padding: "x".repeat(2 ** 20) })).toMatchObject(HANDED_OFF);
    expect((await replica.post(own())).response.allowed).toBe(true);
  });

  test("a call with no room is handed off before its body is sent, and may still finish sending", async () => {
    const replica = await cluster.ready();
    await stall(replica, 32 * 2 ** 20);
    await inFlight(replica).toBe(1);
    const body = Buffer.alloc(20 * 2 ** 20);
    const socket = await stall(replica, body.length);
    expect(String(await once(socket, "data"))).toMatch(/^HTTP\/1.1 503 .*too many bytes/s);
    expect(await new Promise((resolve) => socket.write(body, resolve))).toBeFalsy();
    expect(await once(socket, "close")).toEqual([false]);
  });

  test("a stalled connection is closed, and gives its room back", async () => {
    const replica = await cluster.ready();
    const socket = await stall(replica, 30 * 2 ** 20);
    await inFlight(replica).toBe(1);
    await once(socket.resume(), "close");
    await inFlight(replica).toBe(0);
  });

  test("a call whose timeout passed while it arrived is not decided", async () => {
    const replica = await cluster.ready();
    const body = JSON.stringify(own());
    const socket = await stall(replica, body.length, "?timeout=1s");
    await inFlight(replica).toBe(1);
    // The passing of the timeout is the input here.
    await pause(1050);
    socket.write(body);
    expect((await socket.toArray()).join("")).toMatch(/^HTTP\/1.1 503 .*timeout passed/s);
  });

  test("a late event loop hands a review off once, and answers it if it comes back", async () => {
    const load = new Load({ ...LOAD_LIMITS, delay: 50 });
    const watching = new AbortController();
    onTestFinished(() => watching.abort());
    load.watch(watching.signal);
    expect(() => load.checkDelay("early")).not.toThrow();

    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    await pause(1);
    expect(() => load.checkDelay("late")).toThrow(HandOff);
    expect(() => load.checkDelay("late")).not.toThrow();
  });
});

describe("a replica that is cut off from the API server", () => {
  async function cutOff(options) {
    const link = await startLink(Number(new URL(cluster.plane.url).port));
    const client = new KubeClient({ ...cluster.plane.client.credentials, server: `https://127.0.0.1:${link.port}` });
    onTestFinished(() => client.close().then(() => link.stop()));
    const replica = await cluster.ready({ client, ...options });
    link.cut();
    return { replica, link };
  }

  test("admits from its cache, and hands off what it would have to check live", async () => {
    const { replica } = await cutOff({ rules: [needsService] });
    expect((await replica.post(own())).response.allowed).toBe(true);
    const unsure = await Promise.all([replica.post(stolen()), replica.post(configMapReview("team-a"), lookingUp)]);
    expect(unsure).toMatchObject([HANDED_OFF, HANDED_OFF]);
  });

  test("past the trust limit, hands off everything, and once reviews come is unready but live, until the link is back", async () => {
    const { replica, link } = await cutOff({ config: { caches: { trustLimit: "5s" } } });
    await expect.poll(() => replica.metric("gatehouse_cache_age_seconds")).toBeGreaterThan(5);
    // So far the control plane might just be standing still.
    expect(replica.unreadyReasons()).toEqual([]);

    while (replica.unreadyReasons().length === 0) {
      expect(await replica.post(own())).toMatchObject(HANDED_OFF);
      await pause(100);
    }
    expect(await replica.get("/readyz")).toEqual({ status: 503, text: expect.stringContaining("trust limit") });
    expect((await replica.get("/livez")).status).toBe(200);
    const review = own();
    for (let tries = 0; tries < 10; tries++) expect(await replica.post(review)).toMatchObject(HANDED_OFF);
    expect((await replica.post(review)).response.status.message).toMatch(/could not decide: rule "hostname-ownership"/);

    link.mend();
    await expect.poll(() => replica.unreadyReasons()).toEqual([]);
    expect((await replica.post(own())).response.allowed).toBe(true);
  });
});

test("one namespace's flood of lookups that find nothing shares its reads, and each write gets its verdict", async () => {
  const { client } = cluster.plane;
  const replica = await cluster.ready({ client, rules: [needsService], limits: { ...LOAD_LIMITS, delay: Infinity } });
  const answers = new Set();
  const writer = async () => {
    for (let turn = 0; turn < 10; turn++) {
      const { status, response } = await replica.post(configMapReview("team-a"), lookingUp);
      answers.add(response?.status.code ?? status);
    }
  };
  await Promise.all(Array.from({ length: 100 }, writer));
  expect([...answers]).toEqual([403]);
});

describe("a flood of refused writes makes at most 50 calls a second, after a burst of 200", () => {
  /** Each new version of the cluster starts 200 ms of silence. Lists queue for 150 ms more, at 250 a second. */
  const SPARE_LISTS = 0.35 * 250;

  test.each([
    ["for hostnames", "domains", "LIST", {}, (name) => routeReview(name, "www.shop.example.com"), SPARE_LISTS],
    ["for a missed lookup", "services", "GET", lookingUp, configMapReview, 0],
  ])("%s, from many namespaces", async (_, plural, verb, where, reviewFrom, spareForEachVersion) => {
    const { client } = cluster.plane;
    const version = async () => Number((await client.call({ path: "/api/v1/namespaces" })).metadata.resourceVersion);
    const replica = await cluster.ready({ client, rules: [needsService], limits: { ...LOAD_LIMITS, delay: Infinity } });
    const [before, firstVersion] = [await callsTo(client, plural, verb), await version()];
    const startedAt = performance.now();
    const verdicts = new Set();
    const writer = async (_, index) => {
      for (let turn = 0; turn < 10; turn++) {
        const review = reviewFrom(`team-${index}-${turn}`);
        verdicts.add((await replica.post(review, where)).response?.allowed);
      }
    };
    await Promise.all(Array.from({ length: 100 }, writer));
    const seconds = (performance.now() - startedAt) / 1000;

    expect(verdicts).toContain(false);
    expect(verdicts).not.toContain(true);
    const calls = (await callsTo(client, plural, verb)) - before;
    expect(calls).toBeGreaterThan(0);
    const versions = 1 + (await version()) - firstVersion;
    expect(calls).toBeLessThanOrEqual(201 + 50 * seconds + spareForEachVersion * versions);
  });
});
