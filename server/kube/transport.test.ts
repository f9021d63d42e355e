import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { newAuthority, newLeaf } from "../../test/certificates.ts";
import { scratchDir } from "../../test/scratch.ts";
import { KubeClient } from "./client.ts";
import { loadCredentials } from "./credentials.ts";
import { HAS_IPV6 } from "./testing/ipv6.ts";

const root = await newAuthority();
const [intermediate, sibling] = [await newAuthority(root), await newAuthority(root)];

/** Calls, as a pod with this CA file does, a server whose certificate the intermediate signed. */
async function callFromPod(host: string, ca: string) {
  const { key, cert } = await newLeaf(intermediate, host);
  const server = createServer({ key, cert: `${cert}\n${intermediate.cert}` }, (_, response) => response.end("ok"));
  await once(server.listen(0, host), "listening");
  const dir = scratchDir();
  writeFileSync(join(dir, "token"), "token");
  writeFileSync(join(dir, "ca.crt"), ca);
  const env = {
    KUBERNETES_SERVICE_HOST: host,
    KUBERNETES_SERVICE_PORT: String(server.address().port),
    GATEHOUSE_SERVICE_ACCOUNT_DIR: dir,
  };
  const client = new KubeClient(await loadCredentials({}, env));
  onTestFinished(() => client.close().then(() => void server.close()));
  return client.call({ path: "/readyz" });
}

test("a CA file may hold only the intermediate that signed the server's certificate", async () => {
  expect(await callFromPod("127.0.0.1", intermediate.cert)).toBe("ok");
});

test("another intermediate of the same root is not enough", async () => {
  await expect(callFromPod("127.0.0.1", sibling.cert)).rejects.toThrow(/issuer certificate/);
});

test.skipIf(!HAS_IPV6)("an API server at an IPv6 address is reached and verified", async () => {
  expect(await callFromPod("::1", root.cert)).toBe("ok");
});
