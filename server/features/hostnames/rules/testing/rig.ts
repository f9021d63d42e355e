import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect } from "vitest";
import { decideOn, pathFor, type Fixture } from "../../../../../test/hostnames/fixture.ts";
import { withMetadata } from "../../../../../test/hostnames/objects.ts";
import { startControlPlane } from "../../../../dev/control-plane/control-plane.ts";
import { installBase } from "../../../../dev/install/install.ts";
import { respond } from "../../../../engine/response.ts";
import { ENVELOPE } from "../../../../kube/admission-review.ts";
import { pathOf } from "../../../../kube/client.ts";
import { kinds } from "../../../../kube/kinds.ts";
import { resource } from "../../../../kube/object.ts";

const LABEL = "entry";

/**
 * A real API server that calls one rule at a time, through that rule's own entry, with a fixture's Config and
 * Domains. A whole system could take neither for each write, nor store the old objects that its rules refuse.
 */
export async function startRig() {
  const plane = await startControlPlane();
  const { client } = plane;
  await installBase(client);
  for (const name of ["team-a", "platform"]) await client.create(kinds.Namespace, { metadata: { name } });

  let answer = async (request) => ({ uid: request.uid, allowed: true });
  const admitAll = answer;
  // The API server's own certificate is for loopback too.
  const [cert, key] = [plane.caFile, join(plane.dir, "state", "apiserver.key")].map((file) => readFileSync(file));
  const reply = async (call) => JSON.stringify({ ...ENVELOPE, response: await answer((await json(call)).request) });
  const server = createServer({ cert, key }, (call, response) => void reply(call).then((text) => response.end(text)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const clientConfig = { url: `https://127.0.0.1:${server.address().port}`, caBundle: cert.toString("base64") };

  async function write(method, object, query, respondWith = admitAll) {
    const { namespace, name } = object.metadata;
    const path = pathOf(resource(object.apiVersion, object.kind), { namespace, name: method === "PUT" ? name : "" });
    let called = false;
    answer = (request) => ((called = true), respondWith(request));
    return { ...(await client.send({ method, path, query, body: object })), called };
  }

  /** Registers the entry, once, for the objects that have the label that this returns. */
  const registered = new Map();
  async function labelFor({ phase, webhook, probe }) {
    const identity = JSON.stringify([phase, webhook]);
    if (registered.has(identity)) return registered.get(identity);
    const name = `entry-${registered.size}`;
    const labels = { [LABEL]: name };
    const webhooks = [
      { ...webhook, name: "rule.gatehouse.dev", clientConfig, objectSelector: { matchLabels: labels } },
    ];
    const kind = phase === "mutate" ? kinds.MutatingWebhookConfiguration : kinds.ValidatingWebhookConfiguration;
    await client.create(kind, { metadata: { name }, webhooks });
    const isCalled = async () =>
      (await write("POST", withMetadata({ labels }, probe.object), { dryRun: "All" })).called;
    await expect.poll(isCalled, { interval: 10 }).toBe(true);
    registered.set(identity, labels);
    return labels;
  }

  /** In two steps, since only an update may give an Ingress a class annotation that differs from its class. */
  async function store(object) {
    const created = await write("POST", withMetadata({ annotations: {} }, object), {});
    const { resourceVersion } = created.body.metadata;
    const { status, body } = await write("PUT", withMetadata({ resourceVersion }, object), {});
    expect([created.status, status], created.body.message ?? body.message).toEqual([201, 200]);
    return { name: body.metadata.name, resourceVersion: body.metadata.resourceVersion };
  }

  let serial = 0;
  return {
    client,
    /** Stores the fixture's old object, if it has one, and returns the way to dry-run objects in its place. */
    async prepare(rule: string, fixture: Omit<Fixture, "name">) {
      const labels = await labelFor(pathFor(rule, fixture).entry);
      const decide = async (request) => respond(request.uid, await decideOn(rule, fixture, request));
      const metadata = fixture.old && (await store(withMetadata({ name: `old-${serial++}`, labels }, fixture.old)));
      return (object) => {
        const placed = withMetadata({ ...metadata, labels: { ...object.metadata.labels, ...labels } }, object);
        return write(fixture.old ? "PUT" : "POST", placed, { dryRun: "All" }, decide);
      };
    },
    async stop() {
      server.close();
      await plane.stop();
    },
  };
}
