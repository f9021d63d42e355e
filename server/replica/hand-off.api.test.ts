// What users of the API server see while one of two replicas cannot answer, and is still behind the Service.
import { once } from "node:events";
import { connect } from "node:tls";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { strictHostnames } from "../../test/hostnames/strict.ts";
import { createDomain, route, ROUTES_PATH } from "../../test/review-fixtures.ts";
import { startSystem } from "../../test/system.ts";
import { LOOPBACK } from "../dev/ports.ts";
import { HTTP_ROUTES } from "../features/hostnames/model/resources.ts";
import { pathOf } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import { MIB } from "../support/bytes.ts";
import { startLink } from "./testing/link.ts";
import { LOAD_LIMITS } from "./transport/capacity.ts";

let system, faulty;

beforeAll(async () => {
  system = await startSystem({ controllers: 1, config: strictHostnames() });
  [faulty] = system.replicas.members;
  for (const name of ["team-a", "team-b"]) await system.client.create(kinds.Namespace, { metadata: { name } });
  await createDomain(system.client, "team-a", "shop.example.com");
});
afterAll(() => system?.stop());

async function handOffs(reason) {
  const page = await (await fetch(`http://${LOOPBACK}:${faulty.metricsPort}/metrics`)).text();
  return Number.parseInt(page.split(`gatehouse_handoffs_total{reason="${reason}"} `)[1]);
}

/** Eight writers who never retry, each with writes that must be admitted and refused. Returns the wrong answers. */
async function writeUntil(isEnough) {
  const failures = [];
  async function write(namespace, expected) {
    const [path, body] = [pathOf(HTTP_ROUTES, { namespace }), route(namespace, "www.shop.example.com")];
    const reply = await system.client.send({ method: "POST", path, query: { dryRun: "All" }, body });
    if (reply.status !== expected) failures.push(`${reply.status} ${reply.body.message}`);
  }
  async function writer() {
    for (let turn = 0; turn < 20 || !(await isEnough()); turn++) {
      await write("team-a", 201);
      await write("team-b", 403);
    }
  }
  await Promise.all(Array.from({ length: 8 }, writer));
  return failures;
}

test("every write gets its verdict while one replica has no room for a call", async () => {
  let occupying = true;
  const sockets = new Set();
  const bytes = MIB / 4;
  // Each announces a body that never comes, and returns as soon as the replica has hung up on it.
  function occupy() {
    const socket = connect({ host: LOOPBACK, port: faulty.port, rejectUnauthorized: false }).on("error", () => {});
    socket.write(`POST ${ROUTES_PATH} HTTP/1.1\r\nhost: x\r\ncontent-length: ${bytes}\r\n\r\n`);
    sockets.add(socket.resume().on("close", () => void (occupying && occupy())));
    return once(socket, "secureConnect");
  }
  onTestFinished(() => {
    occupying = false;
    for (const socket of sockets) socket.destroy();
  });
  await Promise.all(Array.from({ length: LOAD_LIMITS.smallBytes / bytes }, occupy));
  expect(await writeUntil(async () => (await handOffs("bytes")) > 0)).toEqual([]);
});

test("every write gets its verdict while one replica is cut off from the API server", async () => {
  const link = await startLink(Number(new URL(system.url).port));
  onTestFinished(() => link.stop());
  const { pid } = faulty;
  faulty.program.env.KUBERNETES_SERVICE_PORT = String(link.port);
  process.kill(pid, "SIGTERM");
  await expect.poll(() => faulty.pid).not.toBe(pid);
  // The API server dials only when it has no connection, so the other replica's must go too.
  const other = system.replicas.members[1];
  const otherPid = other.pid;
  process.kill(otherPid, "SIGTERM");
  await expect.poll(() => other.pid).not.toBe(otherPid);

  link.cut();
  expect(await writeUntil(async () => (await handOffs("api-server")) > 0)).toEqual([]);
  expect(faulty.ready).toBe(true);
});
