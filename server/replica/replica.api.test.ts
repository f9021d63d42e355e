import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:tls";
import { generate } from "selfsigned";
import { Agent } from "undici";
import { describe, expect, onTestFinished, test } from "vitest";
import { CONFIGURATION, LEAF_SECRET, SERVER_NAME, SYSTEM_NAMESPACE } from "../../test/names.ts";
import {
  callsTo,
  configMapReview,
  createDomain,
  grant,
  newCertificate,
  publishCertificate,
  routeReview,
  ROUTES_PATH,
} from "../../test/review-fixtures.ts";
import { asRegistered } from "../../test/tokens.ts";
import { startOf } from "../certificates/x509.ts";
import { PROVED_ANNOTATION } from "../config/installation.ts";
import { issueAuthority, issueLeaf } from "../controller/certificates/issue.ts";
import { evidenceIn, probeReview, withNonce } from "../entries/evidence.ts";
import { kinds } from "../kube/kinds.ts";
import { resource } from "../kube/object.ts";
import { fetchAdvertisement } from "../probe/direct.ts";
import { defineRule } from "../rules/define.ts";
import { StateUnavailable } from "../rules/state.ts";
import { DAY } from "../support/time.ts";
import { useCluster } from "./testing/cluster.ts";

const cluster = useCluster();
const own = () => routeReview("team-a", "www.shop.example.com");
const stolen = () => routeReview("team-b", "www.shop.example.com");

const CONFIG_MAPS = resource("v1", "ConfigMap");
const VIOLATION = { code: "no", field: "data", message: "No.", remedy: "Don't." };
const customRule = (validate, more = {}) =>
  defineRule({
    name: "custom",
    match: [CONFIG_MAPS],
    probe: { object: { apiVersion: "v1", kind: "ConfigMap" } },
    validate: (object, context) => (context.namespace === "gatehouse-probe" ? [VIOLATION] : validate(object, context)),
    ...more,
  });
const custom = { path: "/validate/rules/custom/configmaps" };

const configure = (patch) =>
  cluster.plane.client.patch(kinds.ValidatingWebhookConfiguration, { name: CONFIGURATION }, "merge", patch);

describe("verdicts", () => {
  test("an owner is admitted and another namespace is refused", async () => {
    const replica = await cluster.ready();
    const review = own();
    expect((await replica.post(review)).response).toEqual({ uid: review.request.uid, allowed: true });
    expect((await replica.post(stolen())).response).toMatchObject({
      allowed: false,
      status: { code: 403, message: expect.stringContaining("This hostname is taken by another namespace.") },
    });
  });

  test("a route waits for a Domain that is being decided", async () => {
    const replica = await cluster.ready();
    await createDomain(cluster.plane.client, "team-a", "new.example.com");
    const answer = replica.post(routeReview("team-a", "new.example.com"), { path: `${ROUTES_PATH}?timeout=30s` });
    await expect.poll(() => replica.metric("gatehouse_reviews_in_flight")).toBe(1);
    await grant(cluster.plane.client, "team-a", "new.example.com");
    expect((await answer).response.allowed).toBe(true);
  });

  test("a path that this replica does not have admits with a warning, and gives no evidence", async () => {
    const replica = await cluster.ready();
    const { probe } = replica.ruleSet.paths.get(ROUTES_PATH).entry;
    const { response } = await replica.post(probeReview(probe, "nonce"), { path: "/validate/widgets.example.com" });
    expect(response).toMatchObject({ allowed: true, warnings: [expect.stringContaining("no rule checked")] });
    expect(evidenceIn(response.warnings, "nonce")).toEqual([]);
  });

  test("a nonce counts only on a dry run, and changes no verdict", async () => {
    const replica = await cluster.ready();
    for (const dryRun of [true, false]) {
      const review = stolen();
      Object.assign(review.request, { dryRun, object: withNonce(review.request.object, "nonce") });
      const { response } = await replica.post(review);
      expect(response.allowed).toBe(false);
      expect(evidenceIn(response.warnings ?? [], "nonce")).toHaveLength(dryRun ? 1 : 0);
    }
  });

  test.each([
    ["throws", () => JSON.parse("{")],
    ["never resolves", () => new Promise(() => {})],
  ])("a rule that %s could not decide, by name, and other paths go on", async (_, validate) => {
    const replica = await cluster.ready({ rules: [customRule(validate)] });
    const { response } = await replica.post(configMapReview("team-a"), { path: `${custom.path}?timeout=1s` });
    expect(response).toMatchObject({
      allowed: false,
      status: { code: 500, message: expect.stringMatching(/^could not decide: rule "custom"/) },
    });
    expect((await replica.post(own())).response.allowed).toBe(true);
  });
});

describe("bad input", () => {
  test.each([
    ["", "the body is not JSON"],
    ["{", "the body is not JSON"],
    ["[]", "the body is not a JSON object"],
    ['{"kind":"Pod"}', "apiVersion and kind must be"],
    ['{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}', "request is missing"],
  ])("%j gets a 400 that says why", async (body, reason) => {
    const replica = await cluster.ready();
    expect(await replica.post(body)).toMatchObject({ status: 400, text: expect.stringContaining(reason) });
  });

  test("an object of another kind than the path's gets a 400", async () => {
    const replica = await cluster.ready();
    const reply = await replica.post(own(), { path: "/validate/ingresses.networking.k8s.io" });
    expect(reply).toMatchObject({ status: 400, text: expect.stringContaining("kind must be Ingress") });
  });

  test("a CONNECT to a kind that has none gets a 400", async () => {
    const replica = await cluster.ready();
    const review = stolen();
    review.request.operation = "CONNECT";
    expect(await replica.post(review)).toMatchObject({ status: 400, text: expect.stringContaining("CONNECT") });
  });

  test("a body that does not declare its length is cut off at the same limit", async () => {
    const replica = await cluster.ready();
    const socket = connect({ host: "127.0.0.1", port: replica.port, ...replica.tls });
    const size = 32 * 2 ** 20 + 1;
    socket.write(`POST ${ROUTES_PATH} HTTP/1.1\r\nhost: x\r\ntransfer-encoding: chunked\r\n\r\n`);
    socket.write(`${size.toString(16)}\r\n${" ".repeat(size)}`);
    expect((await socket.toArray()).join("")).toMatch(/^HTTP\/1.1 413 /);
  });

  test("a body over 32 MiB gets a 413 before it is sent", async () => {
    const replica = await cluster.ready();
    const socket = connect({ host: "127.0.0.1", port: replica.port, ...replica.tls });
    const headers = `host: x\r\ncontent-type: application/json\r\ncontent-length: ${32 * 2 ** 20 + 1}`;
    socket.write(`POST ${ROUTES_PATH} HTTP/1.1\r\n${headers}\r\n\r\n`);
    expect((await socket.toArray()).join("")).toMatch(/^HTTP\/1.1 413 .*over the limit of 32 MiB/s);
  });

  test("the largest review that an API server can send is decided, and as many bytes of values are refused", async () => {
    const replica = await cluster.ready();
    const padded = (padding) => JSON.stringify({ ...own(), padding: 0 }).replace('"padding":0', `"padding":${padding}`);
    expect((await replica.post(padded(`"${"\\u003c".repeat(4.5 * 2 ** 20)}"`))).response.allowed).toBe(true);
    expect((await replica.post(padded(`[${"{},".repeat(9 * 2 ** 20)}0]`))).status).toBe(413);
  });

  test("__proto__ is a key like any other", async () => {
    const replica = await cluster.ready();
    const body = JSON.stringify(own()).replace('"labels":{', '"labels":{"__proto__":"x",');
    expect((await replica.post(body)).response.allowed).toBe(true);
  });
});

describe("readiness", () => {
  const NODES = resource("v1", "Node", { clusterScoped: true });
  const readsNodes = customRule((_, { state }) => state.list(NODES).map(() => VIOLATION), { lookups: [NODES] });
  const ignoresProbe = customRule(() => [], { validate: () => [] });
  const BROKEN = [
    ["cannot read what it looks up", readsNodes, "nodes is forbidden"],
    ["lets its probe through", ignoresProbe, 'rule "custom" neither flagged nor changed its probe'],
  ];

  const advertisedBy = ({ port, tls }) =>
    fetchAdvertisement({ host: "127.0.0.1", port, ca: tls.ca, serverName: tls.servername });
  const degradedOn = async (replica) => (await advertisedBy(replica)).degraded;

  test.each(BROKEN)("a new rule that %s keeps a replica unready, until it is proved", async (_, rule, reason) => {
    const replica = await cluster.start({ rules: [rule] });
    await expect.poll(() => replica.get("/readyz")).toEqual({ status: 503, text: expect.stringContaining(reason) });
    expect((await replica.get("/livez")).status).toBe(200);

    onTestFinished(() => configure({ metadata: { annotations: null } }));
    await configure({ metadata: { annotations: { [PROVED_ANNOTATION]: replica.ruleSet.hash } } });
    await expect.poll(() => replica.unreadyReasons()).toEqual([]);
    expect(await degradedOn(replica)).toEqual([{ rule: "custom", reason: expect.stringContaining(reason) }]);
    expect((await replica.post(own())).response.allowed).toBe(true);

    const changes = replica.logs.map((line) => JSON.parse(line)).filter(({ msg }) => /^(not )?ready$/.test(msg));
    expect(changes.slice(-2)).toMatchObject([{ reasons: [expect.stringContaining(reason)] }, { msg: "ready" }]);
  });

  test.each(BROKEN)("a warn rule that %s is degraded on a ready replica", async (_, rule, reason) => {
    const replica = await cluster.ready({ rules: [rule], config: { rules: { custom: { mode: "warn" } } } });
    expect(await degradedOn(replica)).toEqual([{ rule: "custom", reason: expect.stringContaining(reason) }]);
    const { enforcing } = await advertisedBy(replica);
    expect([enforcing.includes("custom"), enforcing.includes("hostname-ownership")]).toEqual([false, true]);
    expect(await replica.metric('gatehouse_rule_degraded{rule="custom"}')).toBe(1);
    expect(await replica.metric('gatehouse_rule_degraded{rule="hostname-ownership"}')).toBe(0);
    expect((await replica.post(configMapReview("team-a"), custom)).response.allowed).toBe(true);
  });

  test("a review that no replica can decide is handed off once at most, and then names the rule", async () => {
    const replica = await cluster.start({ rules: [readsNodes] });
    await expect.poll(() => replica.unreadyReasons().join()).toContain("nodes is forbidden");
    const review = configMapReview("team-a");
    expect(await replica.post(review, custom)).toMatchObject({ status: 503, headers: { "retry-after": "0" } });
    expect((await replica.post(review, custom)).response).toMatchObject({
      allowed: false,
      status: { code: 500, message: expect.stringMatching(/^could not decide: rule "custom".*nodes is forbidden/) },
    });
  });
});

describe("live reads", () => {
  const SERVICES = resource("v1", "Service");

  /** Makes a rule run this on the replica's state, and gives what it returned. */
  async function inRule(read) {
    let result;
    const validate = async (_, { state }) => ((result = await read(state)), []);
    const rule = customRule(validate, { lookups: [SERVICES], liveLookups: [CONFIG_MAPS, UNSERVED] });
    const replica = await cluster.ready({ client: cluster.plane.client, rules: [rule] });
    expect((await replica.post(configMapReview("team-a"), custom)).response.allowed).toBe(true);
    return result;
  }
  const UNSERVED = resource("example.com/v1", "Widget");

  test("`live` selects by label, whatever text a label is given, and finds none of a kind that is not served", async () => {
    for (const [name, tier] of Object.entries({ one: "gold", two: "iron" })) {
      await cluster.plane.client.create(CONFIG_MAPS, { metadata: { namespace: "team-b", name, labels: { tier } } });
    }
    const selectors = [
      undefined,
      { matchLabels: { tier: "gold" } },
      { matchLabels: { tier: "gold,tier" } },
      { matchExpressions: [{ key: "tier", operator: "NotIn", values: ["gold"] }] },
    ];
    const found = await inRule((state) =>
      Promise.all([
        ...selectors.map((labelSelector) => state.live(CONFIG_MAPS, "team-b", { labelSelector })),
        state.live(UNSERVED),
      ]),
    );
    const names = found.map((objects) => objects.map(({ metadata }) => metadata.name));
    expect(names).toEqual([["one", "two"], ["one"], [], ["two"], []]);
  });

  test("`get` fails when the read budget is spent, and reports no absence that it has not checked", async () => {
    const before = await callsTo(cluster.plane.client, "services", "GET");
    const reads = await inRule((state) =>
      Promise.allSettled(Array.from({ length: 150 }, (_, index) => state.get(SERVICES, `absent-${index}`, "team-a"))),
    );
    const absences = reads.filter(({ status }) => status === "fulfilled").length;
    expect(reads.at(-1).reason).toBeInstanceOf(StateUnavailable);
    expect(absences).toBeGreaterThan(0);
    await expect.poll(() => callsTo(cluster.plane.client, "services", "GET")).toBeGreaterThanOrEqual(before + absences);
  });
});

describe("certificates", () => {
  async function served({ port }) {
    const socket = connect({ host: "127.0.0.1", port, rejectUnauthorized: false });
    await once(socket, "secureConnect");
    const { serialNumber } = socket.getPeerX509Certificate();
    socket.destroy();
    return serialNumber;
  }
  const serialOf = ({ cert }) => new X509Certificate(cert).serialNumber;

  test("a new one is served without a restart, and a broken or deleted Secret leaves the last good one", async () => {
    const { client } = cluster.plane;
    onTestFinished(() => publishCertificate(client, cluster.pem));
    const replica = await cluster.ready();
    const next = await newCertificate();
    await publishCertificate(client, next);
    await expect.poll(() => served(replica)).toBe(serialOf(next));

    await publishCertificate(client, { ...cluster.pem, key: next.key });
    await client.delete(kinds.Secret, { namespace: SYSTEM_NAMESPACE, name: LEAF_SECRET });
    await expect.poll(() => replica.logs.join("")).toMatch(/is not the key of tls.crt.*the Secret was deleted/s);
    expect(await served(replica)).toBe(serialOf(next));
    expect(replica.unreadyReasons()).toEqual([]);
  });

  test("a leaf from a CA that the entries do not trust waits until they do", async () => {
    const { client } = cluster.plane;
    const replica = await cluster.ready();
    const { name, webhook } = replica.ruleSet.paths.get(ROUTES_PATH).entry;
    const trust = (...pems) => {
      const clientConfig = { url: "https://127.0.0.1:1", caBundle: btoa(pems.map(({ ca }) => ca).join("")) };
      return configure({ webhooks: [{ name, ...webhook, clientConfig }] });
    };
    onTestFinished(() => Promise.all([configure({ webhooks: null }), publishCertificate(client, cluster.pem)]));
    await trust(cluster.pem);
    const running = await cluster.ready();

    // As cert-manager does when its CA changes: the leaf and its own ca.crt, in one write.
    const foreign = await newCertificate();
    await publishCertificate(client, foreign);
    const starting = await cluster.start();
    await expect.poll(() => running.logs.join("")).toContain("does not chain to a trusted CA");
    await expect.poll(() => starting.unreadyReasons().join()).toContain("does not chain to a trusted CA");
    expect([await served(running), running.unreadyReasons()]).toEqual([serialOf(cluster.pem), []]);

    await trust(cluster.pem, foreign);
    await expect.poll(() => served(running)).toBe(serialOf(foreign));
    await expect.poll(() => starting.unreadyReasons()).toEqual([]);
  });

  test("an external issuer's new CA must have been in every entry for the settle time", async () => {
    const { client } = cluster.plane;
    const config = { certificates: { issuer: "External", settleTime: "3s" } };
    const replica = await cluster.ready({ config });
    const { webhook } = replica.ruleSet.paths.get(ROUTES_PATH).entry;
    const entry = (name, ...pems) => {
      const clientConfig = { url: "https://127.0.0.1:1", caBundle: btoa(pems.map(({ ca }) => ca).join("")) };
      return { ...webhook, name: `${name}.gatehouse.dev`, clientConfig };
    };
    onTestFinished(() => Promise.all([configure({ webhooks: null }), publishCertificate(client, cluster.pem)]));
    const next = await newCertificate();
    await configure({ webhooks: [entry("first", cluster.pem, next), entry("second", cluster.pem)] });
    const running = await cluster.ready({ config });
    await publishCertificate(client, next);
    // One that starts has no other certificate, and cannot wait.
    expect(await served(await cluster.ready({ config }))).toBe(serialOf(next));

    const trustedAt = Date.now();
    await configure({ webhooks: [entry("first", cluster.pem, next), entry("second", cluster.pem, next)] });
    await expect.poll(() => served(running)).toBe(serialOf(next));
    expect(Date.now()).toBeGreaterThanOrEqual(trustedAt + 3000);
  });

  test("a leaf that is not valid yet waits until it is", async () => {
    const { client } = cluster.plane;
    onTestFinished(() => publishCertificate(client, cluster.pem));
    const replica = await cluster.ready();
    const authority = await issueAuthority(Date.now(), DAY);
    const backdating = Date.now() - startOf(authority.certificate);
    const { certificate, key } = await issueLeaf(authority, SERVER_NAME, Date.now() + backdating + 3000, DAY);
    const early = { ca: authority.certificate.toString(), cert: certificate.toString(), key };
    await publishCertificate(client, early);

    await expect.poll(() => served(replica)).toBe(serialOf(early));
    expect(Date.now()).toBeGreaterThanOrEqual(startOf(certificate));
  });

  test("with a client CA, only its holders get verdicts, and probes still work", async () => {
    const KEY = { keyType: "ec", algorithm: "sha256" };
    const named = (value) => [{ name: "commonName", value }];
    const authority = await generate(named("clients"), {
      ...KEY,
      extensions: [{ name: "basicConstraints", cA: true }],
    });
    const extensions = [{ name: "extKeyUsage", clientAuth: true }];
    const replica = await cluster.ready({ clientCa: authority.cert });
    const postAs = async (ca) => {
      const { cert, private: key } = await generate(named("kube-apiserver"), { ...KEY, extensions, ca });
      const dispatcher = new Agent({ connect: { ...replica.tls, cert, key } });
      return replica.post(own(), { dispatcher }).finally(() => dispatcher.destroy());
    };

    expect((await postAs({ cert: authority.cert, key: authority.private })).response.allowed).toBe(true);
    expect((await postAs(undefined)).status).toBe(401);
    const disguised = own();
    Object.assign(disguised.request, { dryRun: true, object: withNonce(disguised.request.object, "nonce") });
    expect((await replica.post(disguised)).status).toBe(401);
  });
});

describe("drain", () => {
  test("a stopping replica is unready, keeps idle connections, and answers with Connection: close", async () => {
    const replica = await cluster.ready({ drain: { quiet: 3000, ceiling: 60_000 } });
    const idle = connect({ host: "127.0.0.1", port: replica.port, ...replica.tls });
    await once(idle, "secureConnect");
    expect((await replica.post(own())).headers).toMatchObject({ "keep-alive": "timeout=120" });

    const stopped = replica.stop();
    expect(await replica.get("/readyz")).toEqual({ status: 503, text: "draining\n" });
    expect(await replica.post(own())).toMatchObject({ response: { allowed: true }, headers: { connection: "close" } });
    const body = JSON.stringify(own());
    const headers = `host: x\r\ncontent-type: application/json\r\ncontent-length: ${body.length}`;
    idle.write(`POST ${asRegistered(ROUTES_PATH)} HTTP/1.1\r\n${headers}\r\n\r\n${body}`);
    expect((await idle.toArray()).join("")).toContain('"allowed":true');
    await stopped;
  });

  test("a caller that neither calls nor hangs up does not hold up the stop", async () => {
    const replica = await cluster.ready();
    const silent = connect({ host: "127.0.0.1", port: replica.port, ...replica.tls, allowHalfOpen: true });
    onTestFinished(() => void silent.destroy());
    await once(silent.on("error", () => {}).resume(), "session");
    await replica.stop();
    await expect.poll(() => silent.readableEnded).toBe(true);
  });
});

describe("what operators see", () => {
  test("a refusal is counted, logged and annotated, with nothing of the object's body", async () => {
    const replica = await cluster.ready();
    const { response } = await replica.post(routeReview("team-b", "secret-launch.shop.example.com"));
    const violation = { rule: "hostname-ownership", mode: "enforce", code: "taken", field: "spec.hostnames[0]" };
    expect(JSON.parse(response.auditAnnotations.violations)).toEqual([violation]);
    expect(JSON.parse(replica.logs.at(-1))).toMatchObject({
      msg: "refused",
      user: "deployer",
      violations: [violation],
    });
    expect(replica.logs.join("")).not.toContain("secret-launch");
    expect(await replica.metric(`gatehouse_reviews_total{path="${ROUTES_PATH}",result="refused"}`)).toBe(1);
    expect(await replica.metric(`gatehouse_review_duration_seconds_count{path="${ROUTES_PATH}"}`)).toBe(1);
  });

  test("no request can add a label value", async () => {
    const replica = await cluster.ready();
    await replica.post(routeReview("invented", "invented.example.com"));
    await replica.post(own(), { path: "/validate/invented" });
    expect((await replica.get("/metrics")).text).not.toContain("invented");
  });
});

test("a long reply ends its connection, and a short one does not", async () => {
  const replica = await cluster.ready();
  const review = routeReview("team-b", "shop.example.com");
  expect((await replica.post(review)).headers.connection).not.toBe("close");

  const label = "a".repeat(60);
  review.request.object.spec.hostnames = Array.from(
    { length: 100 },
    (_, n) => `${label}.${label}.h${n}.shop.example.com`,
  );
  const { response, text, headers } = await replica.post(review);
  expect([response.allowed, text.length > 16_384, headers.connection]).toEqual([false, true, "close"]);
});
