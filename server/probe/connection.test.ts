import { connect } from "node:net";
import { Duplex } from "node:stream";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { newAuthority, newLeaf } from "../../test/certificates.ts";
import { admit, startWebhook } from "../../test/webhook-server.ts";
import { Connections, exchange } from "./connection.ts";

const REVIEW = { request: { uid: "1" } };
const ADMITTED = { response: { uid: "1", allowed: true } };
let ca, leaf;

beforeAll(async () => {
  ca = await newAuthority();
  leaf = await newLeaf(ca, "policy.test");
});

/** A server behind a plain stream, as port-forward gives one, and the sockets that have been opened to it. */
async function tunnelled(tls = leaf, handle = admit) {
  const { port } = await startWebhook(tls, handle);
  const opened = [];
  const tunnel = async () => {
    const socket = connect(port, "127.0.0.1");
    opened.push(socket);
    return Duplex.from({ readable: socket, writable: socket }).on("error", () => {});
  };
  const connections = new Connections({ keepAlive: true });
  onTestFinished(() => connections.destroy());
  return { opened, target: { host: "127.0.0.1", port, serverName: "policy.test", ca: ca.cert, tunnel, connections } };
}

const causeOf = (call) => call.then(String, (error) => error.diagnosis.cause);

test("the calls of a round share a tunnel, which closes with the round", async () => {
  const { opened, target } = await tunnelled();
  for (const path of ["/a", "/b", "/c"]) expect(await exchange(target, path, REVIEW)).toEqual(ADMITTED);
  expect(opened).toHaveLength(1);
  target.connections.destroy();
  await expect.poll(() => opened[0].destroyed).toBe(true);
});

test("a connection that one bundle verified is not used for another", async () => {
  const { target } = await tunnelled();
  await exchange(target, "/", REVIEW);
  expect(await causeOf(exchange({ ...target, ca: (await newAuthority()).cert }, "/", REVIEW))).toBe("unknown-ca");
});

test("outside a round, each call has a new connection", async () => {
  const { opened, target } = await tunnelled();
  for (const path of ["/a", "/b"]) await exchange({ ...target, connections: undefined }, path, REVIEW);
  await expect.poll(() => opened.map(({ destroyed }) => destroyed)).toEqual([true, true]);
});

test("a reply that never ends is timed out", async () => {
  const { target } = await tunnelled(leaf, ({ raw }) => void raw.write("{"));
  expect(await causeOf(exchange({ ...target, timeout: 200 }, "/", REVIEW))).toBe("timed-out");
});

test("a demand for a client certificate is told from a broken connection", async () => {
  const { target } = await tunnelled({ ...leaf, ca: ca.cert, requestCert: true });
  expect(await causeOf(exchange(target, "/", REVIEW))).toBe("unauthorized");
});

test("a bundle that holds only the intermediate issuer is trusted, as it is by Go", async () => {
  const intermediate = await newAuthority(ca);
  const { target } = await tunnelled(await newLeaf(intermediate, "policy.test"));
  expect(await exchange({ ...target, ca: intermediate.cert }, "/", REVIEW)).toEqual(ADMITTED);
  expect(await causeOf(exchange({ ...target, ca: (await newAuthority(ca)).cert }, "/", REVIEW))).toBe("unknown-ca");
});

test.each(["policy.test", "::1"])("a server on IPv6 is reached, and verified as %s", async (serverName) => {
  const { port } = await startWebhook(await newLeaf(ca, serverName), admit, "::1");
  expect(await exchange({ host: "::1", port, serverName, ca: ca.cert }, "/", REVIEW)).toEqual(ADMITTED);
});

test("an IPv6 address is reported in brackets", async () => {
  const { port } = await startWebhook(leaf, admit, "::1");
  const target = { host: "::1", port, serverName: "policy.test", ca: (await newAuthority()).cert };
  await expect(exchange(target, "/", REVIEW)).rejects.toThrow(`does not vouch for [::1]:${port}`);
});
