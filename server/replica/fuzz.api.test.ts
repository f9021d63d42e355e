import fc from "fast-check";
import { expect, test } from "vitest";
import { routeReview } from "../../test/review-fixtures.ts";
import { useCluster } from "./testing/cluster.ts";
import { LOAD_LIMITS } from "./transport/capacity.ts";

const RUNS = Number(process.env.FUZZ_RUNS ?? 2000);
const BATCH = 200;
const FORBIDDEN = "www.shop.example.com";

const cluster = useCluster();

/** For each path, an object with which team-b asks for team-a's hostname. */
const listeners = [{ name: "web", port: 80, protocol: "HTTP", hostname: FORBIDDEN }];
const routeSpec = { parentRefs: [{ name: "shared" }], hostnames: ["blog.example.com", FORBIDDEN] };
const THEFTS = [
  ["/validate/httproutes.gateway.networking.k8s.io", "HTTPRoute", routeSpec],
  ["/validate/grpcroutes.gateway.networking.k8s.io", "GRPCRoute", routeSpec],
  ["/validate/tlsroutes.gateway.networking.k8s.io", "TLSRoute", routeSpec],
  ["/validate/gateways.gateway.networking.k8s.io", "Gateway", { gatewayClassName: "shared", listeners }],
  ["/validate/listenersets.gateway.networking.k8s.io", "ListenerSet", { parentRef: { name: "shared" }, listeners }],
  ["/validate/ingresses.networking.k8s.io", "Ingress", { rules: [{ host: FORBIDDEN }], tls: [{ hosts: [FORBIDDEN] }] }],
].map(([path, kind, spec]) => ({ path, kind, spec }));
const DOMAINS = ["validate", "mutate"].map((phase) => ({
  path: `/${phase}/domains.gatehouse.dev`,
  kind: "Domain",
  spec: { domainName: "shop.example.com", sharedWith: ["team-b"] },
}));

/** Stands for nesting too deep for JSON.stringify, until the review is text. */
const DEEP = "<deep>";
const ODD_KEYS = ["__proto__", "constructor", "toString", "length", "", "a/b", "~", "\u0000", "annotations", "spec"];
const oddValue = fc.oneof(
  fc.constantFrom(null, true, 0, -1, 1e308, "", " ", "*", ".", "\ud800", [], {}, [null], [[]], DEEP, "a.".repeat(2000)),
  fc.constantFrom("UPDATE", "CONNECT", "Ingress", "Gateway", "HTTPRoute", "kube-system", "gatehouse-probe"),
  fc.jsonValue({ maxDepth: 2 }),
);
const damage = fc.record({
  how: fc.constantFrom("replace", "remove", "wrap", "add a key"),
  where: fc.nat(),
  key: fc.constantFrom(...ODD_KEYS),
  value: oddValue,
});
const malformed = fc.record({
  target: fc.constantFrom(...THEFTS, ...DOMAINS),
  update: fc.boolean(),
  damages: fc.array(damage, { minLength: 1, maxLength: 4 }),
  truncateAt: fc.option(fc.nat(), { freq: 2 }).map((at) => (at % 4 === 1 ? at : undefined)),
});

function placesIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

function textOf({ target: { kind, spec }, update, damages, truncateAt }) {
  const { apiVersion, request } = routeReview("team-b", FORBIDDEN);
  const object = { kind, metadata: { name: "theft", annotations: { note: "" } }, spec };
  const change = update ? { operation: "UPDATE", oldObject: { ...object, spec: {} } } : { operation: "CREATE" };
  const lean = { uid: "uid", name: "theft", namespace: "team-b", userInfo: request.userInfo, dryRun: false };
  const review = JSON.parse(
    JSON.stringify({ apiVersion, kind: "AdmissionReview", request: { ...lean, object, ...change } }),
  );

  for (const { how, where, key, value } of damages) {
    const places = placesIn(review);
    if (places.length === 0) break;
    const [parent, at] = places[where % places.length];
    const put = (name, what) =>
      Reflect.defineProperty(parent, name, { value: what, enumerable: true, configurable: true });
    if (how === "remove") delete parent[at];
    else if (how === "wrap") put(at, [parent[at]]);
    else if (how === "replace") put(at, structuredClone(value));
    else if (!Array.isArray(parent)) put(key, structuredClone(value));
  }
  const text = JSON.stringify(review).replaceAll(`"${DEEP}"`, "[".repeat(20_000) + "]".repeat(20_000));
  return truncateAt === undefined ? text : text.slice(0, truncateAt % text.length);
}

/** Whether the damaged review still asks for the hostname where an API server would store it. */
function stillSteals(text, { kind }) {
  const { spec } = JSON.parse(text).request.object;
  const each = (list) => (Array.isArray(list) ? list : []);
  const hosts = {
    Ingress: [...each(spec?.rules).map((rule) => rule?.host), ...each(spec?.tls).flatMap((tls) => each(tls?.hosts))],
    Gateway: each(spec?.listeners).map((listener) => listener?.hostname),
    Domain: [],
  };
  return (hosts[kind === "ListenerSet" ? "Gateway" : kind] ?? each(spec?.hostnames)).includes(FORBIDDEN);
}

test(`${RUNS} malformed reviews crash nothing, and get no forbidden hostname admitted`, { timeout: 0 }, async () => {
  const replica = await cluster.ready({ limits: { ...LOAD_LIMITS, delay: Infinity } });
  const outcomes = new Set();
  const faults = [];
  async function send(sample) {
    const text = textOf(sample);
    const { status, response } = await replica.post(text, sample.target);
    outcomes.add(`${status} ${response?.status?.code ?? ""}`.trim());
    const wronglyAdmitted = response?.allowed && stillSteals(text, sample.target);
    if (wronglyAdmitted || ![200, 400, 503].includes(status))
      faults.push(`${status} ${sample.target.path} ${text.slice(0, 600)}`);
  }
  for (let seed = 0; seed < RUNS / BATCH; seed++) {
    await Promise.all(fc.sample(malformed, { seed, numRuns: BATCH }).map(send));
    expect(faults.slice(0, 3)).toEqual([]);
  }

  expect([...outcomes]).toEqual(expect.arrayContaining(["200", "200 403", "200 500", "400"]));
  expect(replica.unreadyReasons()).toEqual([]);
  expect((await replica.post(routeReview("team-a", FORBIDDEN))).response.allowed).toBe(true);
  expect((await replica.post(routeReview("team-b", FORBIDDEN))).response.allowed).toBe(false);
});
