import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, test } from "vitest";
import { testSignal } from "../../../test/scratch.ts";
import { reservePort } from "../ports.ts";
import { startForwarder } from "./forwarder.ts";

async function backend(name) {
  const server = createServer((socket) => socket.on("data", () => socket.write(name)).on("error", () => {}));
  await once(server.listen({ host: "127.0.0.1", port: 0, signal: testSignal() }), "listening");
  return server.address().port;
}

const dial = (port) => connect(port, "127.0.0.1");

/** Resolves to the backend's name, or to "closed". */
function ask(socket) {
  return new Promise((resolve) => {
    socket.once("data", (data) => resolve(String(data)));
    socket.on("error", () => {}).once("close", () => resolve("closed"));
    socket.write("who?");
  });
}

test("sends new connections to ready backends in turn, and leaves open ones where they are", async () => {
  const [a, b] = [await backend("a"), await backend("b")];
  let ready = [a, b];
  const port = await startForwarder(() => ready, testSignal());
  const first = dial(port);
  expect([await ask(first), await ask(dial(port))]).toEqual(["a", "b"]);

  ready = [b];
  expect([await ask(dial(port)), await ask(dial(port)), await ask(first)]).toEqual(["b", "b", "a"]);
});

test("closes the connection when no backend is ready", async () => {
  expect(await ask(dial(await startForwarder(() => [], testSignal())))).toBe("closed");
});

test("does not hide a dead backend by trying another", async () => {
  const ready = [await reservePort(testSignal()), await backend("b")];
  const port = await startForwarder(() => ready, testSignal());
  expect([await ask(dial(port)), await ask(dial(port))]).toEqual(["closed", "b"]);
});
