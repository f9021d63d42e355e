// The same two rules record what a real API server sends them, and what `check` does.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import pMap from "p-map";
import { createPatch } from "rfc6902";
import { generate } from "selfsigned";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { gatehouse } from "../../../test/run.ts";
import { startControlPlane } from "../../dev/control-plane/control-plane.ts";
import { install } from "../../dev/install/install.ts";
import { pathOf } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { resource } from "../../kube/object.ts";
import { generatedObjects, TYPES } from "../testing/generated-objects.ts";
import RULES from "../testing/recorder.ts";
import { crdDefaulter } from "./crd-defaults.ts";

const OBJECTS = generatedObjects(Number(process.env.OBJECT_SEED ?? 1));
const NAMESPACE = "samples";

let plane, webhook;
const fileOf = (name) => join(plane.dir, name);

beforeAll(async () => {
  plane = await startControlPlane();
  await plane.client.create(kinds.Namespace, { metadata: { name: NAMESPACE } });
  const extensions = [{ name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] }];
  const { cert, private: key } = await generate([{ name: "commonName", value: "recorder" }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions,
  });
  webhook = createServer({ cert, key }, (call, reply) => void json(call).then((it) => reply.end(answer(call.url, it))));
  await once(webhook.listen(0, "127.0.0.1"), "listening");
  await register("Mutating", "mutate", cert);
  await register("Validating", "validate", cert);

  const canary = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a", annotations: { sample: "canary" } } };
  writeFileSync(fileOf("cluster.jsonl"), "");
  await vi.waitUntil(
    async () => (await send("POST", canary, { dryRun: "All" })) && recordsIn("cluster.jsonl").size === 2,
    60_000,
  );
  writeFileSync(fileOf("cluster.jsonl"), "");
});
afterAll(async () => {
  await plane?.stop();
  webhook?.close();
});

function register(kind, phase, cert) {
  const entry = {
    name: `${phase}.example.com`,
    clientConfig: { url: `https://127.0.0.1:${webhook.address().port}/${phase}`, caBundle: btoa(cert) },
    rules: [{ apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["CREATE", "UPDATE"] }],
    matchConditions: [{ name: "samples", expression: "object.metadata.?annotations.?sample.hasValue()" }],
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    timeoutSeconds: 30,
  };
  const type = resource("admissionregistration.k8s.io/v1", `${kind}WebhookConfiguration`, { clusterScoped: true });
  return plane.client.create(type, { metadata: { name: "recorder" }, webhooks: [entry] });
}

function answer(url, { apiVersion, kind, request: { uid, operation, object } }) {
  const phase = url.startsWith("/mutate") ? "mutate" : "validate";
  const draft = structuredClone(object);
  RULES.find((rule) => phase in rule)[phase](draft, { operation, options: { file: fileOf("cluster.jsonl") } });
  const patch = createPatch(object, draft);
  const mutation = patch.length > 0 && { patchType: "JSONPatch", patch: btoa(JSON.stringify(patch)) };
  return JSON.stringify({ apiVersion, kind, response: { uid, allowed: true, ...mutation } });
}

async function send(method, object, query = {}) {
  const { clusterScoped } = TYPES.find(({ kind }) => kind === object.kind);
  const at = {
    namespace: clusterScoped ? undefined : NAMESPACE,
    name: method === "POST" ? undefined : object.metadata.name,
  };
  const path = pathOf(resource(object.apiVersion, object.kind, { clusterScoped }), at);
  const { status, body } = await plane.client.send({ method, path, query, body: object });
  if (status >= 300) throw new Error(body.message);
  return body;
}

async function check(objects, old = []) {
  const saved = (name, content) => (writeFileSync(fileOf(name), JSON.stringify(content)), fileOf(name));
  const rules = Object.fromEntries(RULES.map(({ name }) => [name, { file: fileOf("check.jsonl"), mode: "enforce" }]));
  const modules = [fileURLToPath(new URL("../testing/recorder.ts", import.meta.url))];
  const flags = ["--config", saved("config.json", { modules, rules, domains: { enabled: false } }), "-n", NAMESPACE];
  const [now, before] = [
    saved("new.json", { kind: "List", items: objects }),
    saved("old.json", { kind: "List", items: old }),
  ];
  expect(await gatehouse("check", ...flags, now, "--old", before)).toMatchObject({ code: 0, stderr: "" });
}

/** What each rule saw first of each write. What is random or a time is reduced to its shape. */
function recordsIn(name, operation = "CREATE") {
  const text = readFileSync(fileOf(name), "utf8")
    .replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, "UID")
    .replace(/\d{4}-\d\d-\d\dT[\d:]{8}Z/g, "TIME")
    .replace(/(?<="[a-z]+-\d+-)[b-z2-9]{5}"/g, 'SUFFIX"');
  const records = text.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
  return new Map(
    records
      .filter(({ id }) => id.includes(operation))
      .map(({ id, object }) => [id, object])
      .toReversed(),
  );
}

/** The manual's table of fields that differ: a kind or "Any", and paths in backticks. */
const MANUAL = readFileSync(new URL("../../../docs/check.md", import.meta.url), "utf8");
const LISTED = [...MANUAL.split("## Where it differs")[1].matchAll(/^\| (\w+) +\| (`.*?) \|/gm)].flatMap(
  ([, kind, cell]) =>
    [...cell.matchAll(/`(.+?)`/g)].map(([, path]) => ({ kind, steps: path.replaceAll("[]", "").split(".") })),
);

function withoutListed(object) {
  const remove = (value, [step, ...rest]) => {
    for (const map of [value ?? []].flat()) {
      if (rest.length > 0) remove(map[step], rest);
      else delete map[step];
    }
  };
  for (const { kind, steps } of LISTED) if (kind === "Any" || kind === object.kind) remove(object, steps);
  return object;
}

function expectAgreement(operation, writes) {
  const [sent, simulated] = [recordsIn("cluster.jsonl", operation), recordsIn("check.jsonl", operation)];
  expect([sent.size, simulated.size]).toEqual([2 * writes, 2 * writes]);
  for (const [id, object] of sent) expect.soft(withoutListed(simulated.get(id)), id).toEqual(withoutListed(object));
}

test("on a create, mutators and validators see in check what the API server sends them", async () => {
  await pMap(OBJECTS, (object) => send("POST", object, { dryRun: "All" }), { concurrency: 4 });
  // A dry run stores no LimitRange, where `check` would give its defaults to the Pods beside it.
  await check(OBJECTS.filter(({ kind }) => kind !== "LimitRange"));
  await check(OBJECTS.filter(({ kind }) => kind === "LimitRange"));
  expectAgreement("CREATE", OBJECTS.length);
});

test("on an update of what the cluster has stored, they do too", async () => {
  // With no controller to count, a quota would refuse the others.
  const chosen = OBJECTS.filter(({ kind, metadata: { name } }) => name?.endsWith("-0") && !/Quota|Range/.test(kind));
  const stored = await pMap(chosen, (object) => send("POST", object), { concurrency: 4 });
  const edited = structuredClone(stored);
  for (const { metadata, spec } of edited) {
    metadata.labels = { ...metadata.labels, edited: "yes" };
    if (spec?.replicas !== undefined) spec.replicas++;
  }
  await pMap(edited, (object) => send("PUT", object), { concurrency: 4 });
  const asWritten = ({ metadata: { name, labels, annotations, finalizers }, ...rest }) => {
    return { ...rest, metadata: { name, labels, annotations, finalizers }, status: undefined };
  };
  await check(edited.map(asWritten), stored);
  expectAgreement("UPDATE", chosen.length);
});

test("a custom resource gets the defaults that the API server takes from its CRD", async () => {
  const size = { type: "integer", default: 1 };
  const sized = { type: "object", properties: { size } };
  const properties = {
    size,
    maybe: { ...size, nullable: true },
    plain: { type: "string" },
    absent: sized,
    filled: { ...sized, default: {} },
    list: { type: "array", items: sized },
    map: { type: "object", additionalProperties: sized },
  };
  const openAPIV3Schema = { type: "object", properties: { spec: { type: "object", properties } } };
  const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema } }];
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "crates.example.com" },
    spec: { group: "example.com", scope: "Namespaced", names: { kind: "Crate", plural: "crates" }, versions },
  };
  await install(plane.client, [crd]);
  for (const spec of [
    {},
    { size: null, maybe: null, plain: null },
    { size: 0, list: [{}, { size: 2 }], map: { a: {} } },
  ]) {
    const crate = { apiVersion: "example.com/v1", kind: "Crate", metadata: { name: "a", namespace: NAMESPACE }, spec };
    const stored = await plane.client.create(resource("example.com/v1", "Crate"), crate, { query: { dryRun: "All" } });
    expect(crdDefaulter([crd])(crate).spec).toEqual(stored.spec);
  }
});
