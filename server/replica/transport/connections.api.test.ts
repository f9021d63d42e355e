import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Duplex } from "node:stream";
import { connect as connectTls } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { SYSTEM_NAMESPACE, WEBHOOK } from "../../../test/names.ts";
import { route, ROUTES_PATH } from "../../../test/review-fixtures.ts";
import { asRegistered } from "../../../test/tokens.ts";
import { toWebhook } from "../../controller/registration/webhooks.ts";
import { LOOPBACK } from "../../dev/ports.ts";
import { publishService } from "../../dev/service/service.ts";
import { HTTP_ROUTES } from "../../features/hostnames/model/resources.ts";
import { pathOf } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { useCluster } from "../testing/cluster.ts";

const cluster = useCluster();

/** Stands in for kube-proxy, on a network where a replica's last bytes can still be on their way. */
async function startProxy(port) {
  const pairs = [];
  const server = createServer({ allowHalfOpen: true }, (caller) => {
    const target = connect({ host: LOOPBACK, port, allowHalfOpen: true });
    for (const socket of [caller, target]) socket.on("error", () => {});
    caller.pipe(target).pipe(caller);
    pairs.push({ caller, target });
  });
  await once(server.listen(0, LOOPBACK), "listening");
  onTestFinished(() => {
    for (const { caller } of pairs) caller.destroy();
    server.close();
  });

  /** Sends new connections elsewhere. Resolves once the old replica has hung up, which callers learn only by writing. */
  function moveTo(next) {
    port = next;
    const hold = async ({ caller, target }) => {
      target.unpipe(caller);
      caller.unpipe(target).resume();
      const lastBytes = Buffer.concat(await target.toArray());
      caller.once("data", () => caller.end(lastBytes));
    };
    return Promise.all(pairs.map(hold));
  }
  return { port: server.address().port, moveTo };
}

test("a write that crosses a stopping replica's close gets its verdict from the next", async () => {
  const { client } = cluster.plane;
  const [stopping, next] = await Promise.all([cluster.ready(), cluster.ready()]);
  const proxy = await startProxy(stopping.port);
  await publishService(client, proxy.port, []);
  const { entry } = next.ruleSet.paths.get(ROUTES_PATH);
  const service = { namespace: SYSTEM_NAMESPACE, name: WEBHOOK };
  const webhooks = [
    toWebhook(
      { ...entry, path: asRegistered(entry.path) },
      { service, port: proxy.port, caBundle: btoa(cluster.pem.ca) },
    ),
  ];
  await client.create(kinds.ValidatingWebhookConfiguration, { metadata: { name: "crossing" }, webhooks });

  const [path, body] = [pathOf(HTTP_ROUTES, { namespace: "team-b" }), route("team-b", "www.shop.example.com")];
  const write = async () => (await client.send({ method: "POST", path, query: { dryRun: "All" }, body })).body.message;
  await expect.poll(write).toContain("taken by another namespace");

  await Promise.all([proxy.moveTo(next.port), stopping.stop()]);
  expect(await write()).toContain("taken by another namespace");
});

test("a connection that was never used is handed off before it is closed, and a used one stays open", async () => {
  const replica = await cluster.ready();
  const open = () => connectTls({ host: LOOPBACK, port: replica.port, ...replica.tls });
  const used = open();
  used.write("GET /entries HTTP/1.1\r\nhost: x\r\n\r\n");
  let heard = "";
  await once(
    used.on("data", (chunk) => (heard += chunk)),
    "data",
  );

  expect((await open().toArray()).join("")).toMatch(/^HTTP\/1.1 503 .*retry-after: 0/s);
  expect(heard).not.toContain("HTTP/1.1 503");
  expect(used.readableEnded).toBe(false);
});

test("a caller who hung up before it was accepted costs no handshake", async () => {
  const replica = await cluster.ready();
  const hello = await new Promise((write) => connectTls({ ...replica.tls, socket: new Duplex({ read() {}, write }) }));
  const call = () => connect({ host: LOOPBACK, port: replica.port });

  const waiting = call();
  waiting.write(hello);
  expect((await once(waiting, "data"))[0].length).toBeGreaterThan(0);
  waiting.destroy();
  expect(await call().end(hello).toArray()).toEqual([]);
});
