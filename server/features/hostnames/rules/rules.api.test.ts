// The fixtures again, through a real API server: with its defaults, its version conversion and its CEL.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { decideOn, pathFor } from "../../../../test/hostnames/fixture.ts";
import { FIXTURES } from "../../../../test/hostnames/fixtures/index.ts";
import { annotated, BACKEND, ROUTING_KINDS, SHARED, withMetadata } from "../../../../test/hostnames/objects.ts";
import { installGatewayCrds } from "../../../dev/install/install.ts";
import { waitUntil } from "../../../dev/wait.ts";
import { verdictOf } from "../../../engine/decision.ts";
import { LISTENER_KINDS, ROUTING_KINDS as RESOURCES } from "../model/resources.ts";
import { gatewayApiFolder } from "./testing/gateway-api.ts";
import { startRig } from "./testing/rig.ts";

const realCrds = gatewayApiFolder("GATEWAY_API_CRDS");
const HOST_RULES = ["hostname-ownership", "hostname-required"];
const HOST = "shop.example.com";

let rig;
beforeAll(async () => void (rig = await startRig()));
afterAll(() => rig?.stop());

function testEveryFixture() {
  test.for(Object.keys(FIXTURES))("%s says of every fixture what it says with no API server", async (rule) => {
    for (const fixture of FIXTURES[rule].filter((it) => !it.offSchema && pathFor(rule, it))) {
      const { status, body, warnings } = await (await rig.prepare(rule, fixture))(fixture.object);
      const lines =
        status < 300 ? [] : body.message.replace(/^.*denied the request: (\d+ problems:\n- )?/, "").split("\n- ");
      expect.soft(lines, fixture.name).toEqual(fixture.refused ?? []);
      expect.soft(warnings, fixture.name).toEqual(expect.arrayContaining(fixture.warnings ?? []));
      if (fixture.spec) expect.soft(body.spec, fixture.name).toEqual(fixture.spec);
    }
  });
}

function testUpdatesThatKeepHostnames() {
  const edits = (old) => {
    const { listeners, rules } = old.spec;
    const spec = (fields) => ({ ...old, spec: { ...old.spec, ...fields } });
    const byKind = {
      Ingress: () =>
        spec({ rules: [{ host: HOST, http: { paths: [{ path: "/v2", pathType: "Exact", backend: BACKEND }] } }] }),
      listeners: () => spec({ listeners: [{ ...listeners[0], allowedRoutes: { kinds: [{ kind: "GRPCRoute" }] } }] }),
      routes: () => spec({ rules: [{ backendRefs: [{ ...rules[0].backendRefs[0], weight: 7 }] }] }),
    };
    return [
      old,
      withMetadata({ labels: { tier: "web" }, finalizers: ["example.com/hold"] }, old),
      annotated({ "example.com/note": HOST }, old),
      (byKind[old.kind] ?? (listeners ? byKind.listeners : byKind.routes))(),
    ];
  };

  test.for(Object.keys(ROUTING_KINDS))("an update of a %s that keeps its hostnames makes no call", async (kind) => {
    const { of } = ROUTING_KINDS[kind];
    const old = of([HOST]);
    for (const rule of HOST_RULES) {
      const update = await rig.prepare(rule, { old, object: old });
      for (const object of edits(old)) expect(await update(object)).toMatchObject({ status: 200, called: false });
      expect(await update(of([`www.${HOST}`]))).toMatchObject({ called: true });
    }
  });
}

/** Every copy of a value that differs from it in one place: something changed, emptied, removed or repeated. */
function* variantsOf(value) {
  if (typeof value === "string") yield* [`x${value}`, "", "true"];
  else if (typeof value === "number") yield value + 1;
  else if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) {
      yield value.toSpliced(index, 1);
      for (const variant of variantsOf(item)) yield value.with(index, variant);
    }
  } else {
    for (const [key, field] of Object.entries(value)) {
      for (const variant of [undefined, ...variantsOf(field)]) yield { ...value, [key]: variant };
    }
  }
}

describe("with stand-in CRDs", () => {
  testEveryFixture();
  testUpdatesThatKeepHostnames();

  // With no Domains and limits that allow nothing, whatever a rule reads can change its verdict.
  const config = (rule) => ({
    rules: { [rule]: rule === "gateway-listeners" ? { classes: [], listeners: [], allowedRoutes: [] } : {} },
  });
  const aliases = {
    "nginx.ingress.kubernetes.io/server-alias": `alias.${HOST}`,
    "external-dns.alpha.kubernetes.io/hostname": `alias.${HOST}`,
  };
  const parent = { ...SHARED, group: "gateway.networking.k8s.io", kind: "Gateway", sectionName: "web", port: 80 };
  const listeners = [
    { hostname: HOST, allowedRoutes: { namespaces: { from: "Same" } } },
    { protocol: "TCP", port: 22 },
  ];
  const routeSpec = { parentRefs: [parent], useDefaultGateways: "None", rules: undefined };
  const ingressSpec = { tls: [{ hosts: [HOST] }], defaultBackend: BACKEND, rules: [{ host: HOST }] };
  const FULL = {
    Gateway: [ROUTING_KINDS.Gateway.of(listeners, { infrastructure: { annotations: aliases } })],
    ListenerSet: [ROUTING_KINDS.ListenerSet.of(listeners, { parentRef: parent })],
    XListenerSet: [ROUTING_KINDS.XListenerSet.of(listeners, { parentRef: parent })],
    Ingress: [
      ROUTING_KINDS.Ingress.of([], ingressSpec),
      ROUTING_KINDS.Ingress.of([undefined], { ingressClassName: undefined }),
    ],
  };
  const annotations = { ...aliases, "nginx.ingress.kubernetes.io/from-to-www-redirect": "false" };

  test.for([
    ...HOST_RULES.flatMap((rule) => RESOURCES.map(({ kind }) => [rule, kind])),
    ...LISTENER_KINDS.map(({ kind }) => ["gateway-listeners", kind]),
  ])("no change of one field that %s refuses on a %s gets past the matchConditions", async ([rule, kind]) => {
    let refusals = 0;
    for (const full of FULL[kind] ?? [[HOST], undefined].map((hosts) => ROUTING_KINDS[kind].of(hosts, routeSpec))) {
      const old = JSON.parse(JSON.stringify(annotated(annotations, full)));
      const fixture = { old, object: old, config: config(rule) };
      const update = await rig.prepare(rule, fixture);
      const changed = [
        ...[...variantsOf(old.spec)].map((spec) => ({ ...old, spec })),
        ...[...variantsOf(annotations)].map((variant) => annotated(variant, old)),
      ];
      for (const object of changed) {
        if (verdictOf(await decideOn(rule, { ...fixture, object })) === "admitted") continue;
        const { status } = await update(object);
        expect.soft(status, JSON.stringify(object)).toBeGreaterThanOrEqual(400);
        if (status === 403) refusals++;
      }
    }
    expect(refusals).toBeGreaterThan(0);
  });
});

test("an update of an object with very many annotations is judged, within CEL's cost limit", async () => {
  const many = (value) => Object.fromEntries(Array.from({ length: 20_000 }, (_, index) => [`k${index}`, value]));
  const old = ROUTING_KINDS.Ingress.of([HOST]);
  const update = await rig.prepare("hostname-ownership", { old, object: old });
  expect(await update(annotated(many("x"), old))).toMatchObject({ status: 200, called: true });
});

describe.skipIf(!realCrds)("with the real CRDs", () => {
  beforeAll(async () => {
    await installGatewayCrds(rig.client, realCrds);
    // Each kind's new schema is in force once it refuses an object with no spec.
    for (const kind of RESOURCES.filter(({ group }) => group === "gateway.networking.k8s.io")) {
      const empty = { metadata: { namespace: "team-a", name: "empty" } };
      const create = () => rig.client.create(kind, empty, { query: { dryRun: "All" } }).catch(({ status }) => status);
      await waitUntil(`${kind.kind} has its real schema`, async () => (await create()) === 422);
    }
  });
  testEveryFixture();
  testUpdatesThatKeepHostnames();
});
