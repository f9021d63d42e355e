import { cpSync, rmSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startFaultyProxy } from "../../test/faulty-proxy.ts";
import { scratchDir, testSignal } from "../../test/scratch.ts";
import { startControlPlane } from "../dev/control-plane/control-plane.ts";
import { CRD_KIND, gatewayCrdsFrom } from "../dev/install/gateway-crds.ts";
import { install } from "../dev/install/install.ts";
import { GRPC_ROUTES, HTTP_ROUTES } from "../features/hostnames/model/resources.ts";
import { silentLogger } from "../support/log.ts";
import { WatchCache } from "./cache.ts";
import { kinds } from "./kinds.ts";
import { resource } from "./object.ts";

const CRDS = resource("apiextensions.k8s.io/v1", CRD_KIND, { clusterScoped: true });

let plane;
let serial = 0;

const crdOf = async ({ kind }) => (await gatewayCrdsFrom(undefined)).filter(({ spec }) => spec.names.kind === kind);

beforeAll(async () => {
  plane = await startControlPlane();
  await install(plane.client, await crdOf(HTTP_ROUTES));
});
afterAll(() => plane?.stop());

/** A cache of one new namespace's notes, behind a proxy. */
async function setUp({ kind = HTTP_ROUTES, ...options } = {}) {
  const namespace = `test-${serial++}`;
  await plane.client.create(kinds.Namespace, { metadata: { name: namespace } });
  const proxy = await startFaultyProxy(plane.client);
  const keep = ({ spec }) => spec.note;
  const cache = new WatchCache(proxy.client, kind, { namespace, keep, log: silentLogger(), ...options });
  const signal = testSignal();
  return {
    proxy,
    /** A read of one item only makes the API server catch up. */
    lists: () => proxy.calls.filter(({ limit, continue: next }) => limit > 1 && !next).length,
    cache,
    put: (name, note = name) => plane.client.apply(kind, { metadata: { namespace, name }, spec: { note } }, "test"),
    remove: (name) => plane.client.delete(kind, { namespace, name }),
    holds: (...notes) => expect.poll(() => [...cache.values()].toSorted((a, b) => a.localeCompare(b))).toEqual(notes),
    start: async () => {
      void cache.run(signal);
      await expect.poll(proxy.isWatched).toBe(true);
    },
    run: () => void cache.run(signal),
  };
}

const failure = (code) => JSON.stringify({ kind: "Status", code, message: "made up by the proxy" });

test("follows creates, updates and deletes, and tells listeners what was there before", async () => {
  const { cache, put, remove, holds, start } = await setUp({ keep: ({ spec }) => spec.note || undefined });
  const changes = [];
  cache.onChange((key, now, before) => changes.push([key.split("/")[1], now, before]));
  await put("a");
  await start();
  await put("a", "two\nlines\u2028and ü");
  await put("unwanted", "");
  await put("b");
  await remove("a");
  await holds("b");
  expect(changes).toEqual([
    ["a", "a", undefined],
    ["a", "two\nlines\u2028and ü", "a"],
    ["b", "b", undefined],
    ["a", undefined, "two\nlines\u2028and ü"],
  ]);
});

test("lists in pages, and shows nothing until it has them all", async () => {
  const { proxy, cache, put, holds, start } = await setUp();
  const names = ["a", "b", "c", "d", "e"];
  for (const name of names) await put(name);
  const seenBetweenPages = [];
  proxy.intercept = (query, response) => {
    if (query.limit) query.limit = "2";
    if (!query.continue) return;
    seenBetweenPages.push([cache.loaded, ...cache.values()]);
    // The first list loses its place half-way, as one does when etcd compacts.
    return seenBetweenPages.length === 1 && response.writeHead(410).end(failure(410));
  };
  await start();
  await holds(...names);
  expect(seenBetweenPages).toEqual([[false], [false], [false]]);
});

test("is not loaded while the first list fails, and loads once it works", async () => {
  const { proxy, lists, cache, put, holds, run } = await setUp();
  await put("a");
  proxy.intercept = (_, response) => response.writeHead(403).end(failure(403));
  run();
  await expect.poll(lists).toBeGreaterThan(1);
  expect([cache.loaded, cache.age()]).toEqual([false, Infinity]);
  expect(await cache.whenLoaded(AbortSignal.abort())).toBe(false);

  proxy.intercept = () => {};
  await holds("a");
});

test.for([
  ["a reset", (response) => response.destroy()],
  ["an early close", (response) => response.end()],
  ["half a line", (response) => response.end('{"type":"ADDED","obj')],
  ["an ERROR event", (response) => response.write(`{"type":"ERROR","object":${failure(429)}}\n`)],
  ["silence", () => {}],
])("resumes where it was after %s, with no new list", async ([, fault]) => {
  const { proxy, lists, put, remove, holds, start } = await setUp({ watchSeconds: 1 });
  await put("a");
  await start();
  proxy.cut(fault);
  await remove("a");
  await put("b");
  await holds("b");
  expect(lists()).toBe(1);
});

test.for([401, 429, 500, 503])("carries on after a watch is answered with %i", async (status) => {
  const { proxy, put, holds, start } = await setUp();
  await start();
  let refusals = 2;
  proxy.intercept = (query, response) =>
    query.watch && refusals-- > 0 && response.writeHead(status).end(failure(status));
  proxy.cut((response) => response.destroy());
  await put("a");
  await holds("a");
});

test("lists again when the server has lost its place, and drops what went meanwhile", async () => {
  const { proxy, lists, put, remove, holds, start } = await setUp();
  await put("a");
  await start();
  // The real server answers so old a version with its real 410.
  proxy.intercept = (query) => {
    if (query.watch && lists() === 1) query.resourceVersion = "1";
  };
  const open = [];
  proxy.cut((response) => open.push(response));
  await remove("a");
  await put("b");
  for (const response of open) response.destroy();
  await holds("b");
  expect(lists()).toBe(2);
});

test("a long kind is listed again in one piece, from no earlier than where the cache was", async () => {
  const { proxy, cache, put, remove, holds, start } = await setUp({ pageSize: 2 });
  const names = Array.from({ length: 30 }, (_, index) => `note-${10 + index}`);
  await Promise.all(names.map((name) => put(name)));
  await start();
  await cache.whenLoaded(testSignal());

  const { resourceVersion } = cache;
  const wholeLists = () =>
    proxy.calls.filter(({ watch, limit, resourceVersion }) => resourceVersion && !watch && !limit);
  proxy.intercept = (query) => {
    if (query.watch && wholeLists().length === 1) query.resourceVersion = "1";
  };
  proxy.cut((response) => response.destroy());
  await remove(names.pop());
  await holds(...names);
  await expect.poll(() => cache.failure).toBeUndefined();
  expect(wholeLists()).toHaveLength(2);
  expect(Number(wholeLists()[1].resourceVersion)).toBeGreaterThanOrEqual(Number(resourceVersion));
});

test("counts as current only from the start of a watch that ran its course", async () => {
  const { proxy, cache, start } = await setUp({ watchSeconds: 1 });
  const isCurrentSince = (time) => performance.now() - cache.age() > time;
  await start();
  const quietFrom = performance.now();
  await expect.poll(() => isCurrentSince(quietFrom)).toBe(true);

  // Watches that bring news and are then cut show nothing about what else has happened.
  const bookmark = `${JSON.stringify({ type: "BOOKMARK", object: {} })}\n`;
  proxy.intercept = (_, response) => (response.write(bookmark), response.socket.destroySoon(), true);
  const brokenFrom = performance.now();
  const calls = proxy.calls.length;
  await expect.poll(() => proxy.calls.length).toBeGreaterThan(calls + 2);
  expect(isCurrentSince(brokenFrom)).toBe(false);

  proxy.intercept = () => {};
  await expect.poll(() => isCurrentSince(brokenFrom)).toBe(true);
});

test("backs off from an API server that answers with errors, and keeps trying one that it cannot reach", async () => {
  const [overloaded, away] = [await setUp(), await setUp()];
  overloaded.proxy.intercept = (_, response) => response.writeHead(503).end(failure(503));
  away.proxy.intercept = (_, response) => response.destroy();
  overloaded.run();
  away.run();
  await expect.poll(overloaded.lists).toBe(7);
  expect(away.lists()).toBeGreaterThan(12);
});

test("after a broken watch it is current again at once, and not a full watch later", async () => {
  const { proxy, cache, put, start } = await setUp({ watchSeconds: 600 });
  await start();
  proxy.intercept = (_, response) => response.writeHead(503).end(failure(503));
  proxy.cut((response) => response.destroy());
  await put("a");
  await expect.poll(() => cache.failure?.error.status).toBe(503);

  const mendedAt = performance.now();
  proxy.intercept = () => {};
  expect(await cache.until(() => performance.now() - cache.age() > mendedAt, AbortSignal.timeout(15_000))).toBe(true);
  expect([[...cache.values()], cache.failure]).toEqual([["a"], undefined]);
});

test("a short watch that ends in the middle of a backlog proves nothing", async () => {
  const { proxy, cache, put, start } = await setUp();
  const object = await put("a");
  await start();
  await put("b");
  let watches = 0;
  proxy.intercept = (query, response) => {
    if (!query.watch) return false;
    const line = `${JSON.stringify({ type: "MODIFIED", object })}\n`;
    const backlog = setInterval(() => response.write(line), 20);
    setTimeout(() => (clearInterval(backlog), response.end(line)), 1000);
    return ++watches;
  };
  const brokenAt = performance.now();
  proxy.cut((response) => response.destroy());
  await expect.poll(() => watches).toBe(2);
  expect(performance.now() - cache.age()).toBeLessThan(brokenAt);
});

test("an optional kind is empty until it is served, and empty again when it is removed", async () => {
  const { cache, put, holds, run } = await setUp({ kind: GRPC_ROUTES, optional: true });
  run();
  expect(await cache.whenLoaded(testSignal())).toBe(true);

  const crds = await crdOf(GRPC_ROUTES);
  await install(plane.client, crds);
  await put("a");
  await holds("a");

  await plane.client.delete(CRDS, crds[0].metadata);
  await holds();
  const removedAt = performance.now();
  await expect.poll(() => performance.now() - cache.age()).toBeGreaterThan(removedAt);
});

test("is not current while the API server has lost etcd, though its watches run their course", async () => {
  const { cache, put, holds, start } = await setUp({ watchSeconds: 1 });
  await put("a");
  await start();
  plane.etcd.signal("SIGSTOP");
  onTestFinished(() => plane.etcd.signal("SIGCONT"));
  const lostAt = performance.now();
  await expect.poll(() => cache.failure).toBeDefined();
  expect(performance.now() - cache.age()).toBeLessThan(lostAt);

  plane.etcd.signal("SIGCONT");
  await expect.poll(() => cache.failure).toBeUndefined();
  await holds("a");
});

/** Copies etcd's files, and returns the way to go back to them. */
function backUpEtcd() {
  const { etcd } = plane;
  const backup = scratchDir();
  etcd.signal("SIGSTOP");
  cpSync(etcd.data, backup, { recursive: true });
  etcd.signal("SIGCONT");
  return async () => {
    await etcd.stop();
    rmSync(etcd.data, { recursive: true });
    cpSync(backup, etcd.data, { recursive: true });
    etcd.start();
  };
}

test("lists again after etcd is restored, whether or not the API server restarts, and however late it hears", async () => {
  const [prompt, late, busy] = [await setUp({ watchSeconds: 1 }), await setUp(), await setUp()];
  const write = async (count) => {
    for (let note = 0; note < count; note++) await busy.put("counter", String(note));
  };
  for (const { put, start } of [prompt, late]) await put("a").then(start);
  const restore = backUpEtcd();
  await write(50);
  for (const { put, remove, holds } of [prompt, late]) {
    await remove("a");
    await put("lost");
    await holds("lost");
  }
  late.proxy.intercept = (_, response) => response.destroy();
  late.proxy.cut((response) => response.destroy());

  await restore();
  await prompt.holds("a");
  // Until it restarts, the API server would replay the lost changes to a watch.
  const seen = new Set();
  prompt.cache.onChange((_, note) => seen.add(note));
  await prompt.put("b");
  await prompt.holds("a", "b");
  expect(seen).toEqual(new Set(["a", "b"]));

  await plane.apiServer.restart();
  await write(100);
  late.proxy.intercept = () => {};
  await late.holds("a");
  await expect.poll(prompt.proxy.isWatched).toBe(true);
});
