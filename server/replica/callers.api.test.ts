// What a replica tells a caller that is not an API server, and that telling them apart fails no write.
import { describe, expect, onTestFinished, test } from "vitest";
import { contextFor, inBackground } from "../../test/duties.ts";
import { startFaultyProxy } from "../../test/faulty-proxy.ts";
import { dryRunOn, whileWriting } from "../../test/load/writers.ts";
import { CA_SECRET, CONFIGURATION, CONTROLLER, SYSTEM_NAMESPACE, WEBHOOK } from "../../test/names.ts";
import { callsTo, configMapReview, route, routeReview, ROUTES_PATH } from "../../test/review-fixtures.ts";
import { registrationDuty } from "../controller/registration/duty.ts";
import { toWebhook } from "../controller/registration/webhooks.ts";
import { LOOPBACK } from "../dev/ports.ts";
import { publishService } from "../dev/service/service.ts";
import { RULE_EXCEPTIONS } from "../engine/exception.ts";
import { evidenceIn, withNonce } from "../entries/evidence.ts";
import { newToken, NO_TOKEN, splitToken, withToken } from "../entries/token.ts";
import { HTTP_ROUTES } from "../features/hostnames/model/resources.ts";
import { waitForAdmission } from "../gate/gate.ts";
import { kinds } from "../kube/kinds.ts";
import { tokensInPaths } from "../probe/tokens.ts";
import { defineRule } from "../rules/define.ts";
import { useCluster } from "./testing/cluster.ts";

const cluster = useCluster();
const NAME = { name: CONFIGURATION };
const stolen = () => routeReview("team-b", "www.shop.example.com");
const holding = (token, path = ROUTES_PATH) => ({ path, via: (advertised) => withToken(advertised, token) });
const configure = (webhooks) =>
  cluster.plane.client.patch(kinds.ValidatingWebhookConfiguration, NAME, "merge", { webhooks });

const VIOLATION = { code: "no", field: "data", message: "No.", remedy: "Don't." };
const CUSTOM = "/validate/rules/custom/configmaps";
const refusingAfter = (read) =>
  defineRule({
    name: "custom",
    match: [kinds.ConfigMap],
    lookups: [kinds.Namespace],
    probe: { object: { apiVersion: "v1", kind: "ConfigMap" } },
    async validate(_, context) {
      if (context.namespace !== "gatehouse-probe")
        await Promise.resolve(context)
          .then(read)
          .catch(() => {});
      return [VIOLATION];
    },
  });

describe("a caller with no token", () => {
  test("gets one answer whether a hostname is taken or its own, and a guessed token is no better", async () => {
    const replica = await cluster.ready();
    for (const caller of [holding(NO_TOKEN), holding(newToken())]) {
      const taken = await replica.post(stolen(), caller);
      const own = await replica.post(routeReview("team-a", "www.shop.example.com"), caller);
      expect([taken.status, own.status, own.text]).toEqual([401, 401, taken.text]);
    }
  });

  test("gets a probe's evidence, and no verdict with it", async () => {
    const replica = await cluster.ready();
    const review = stolen();
    Object.assign(review.request, { dryRun: true, object: withNonce(review.request.object, "nonce") });
    const { response } = await replica.post(review, holding(NO_TOKEN));
    expect(response).toEqual({ uid: review.request.uid, allowed: true, warnings: [expect.any(String)] });
    expect(evidenceIn(response.warnings, "nonce")).toMatchObject([{ path: ROUTES_PATH }]);
  });

  test.each([
    ["gets", ({ state }) => state.get(kinds.Namespace, "team-a")],
    ["lists", ({ state }) => state.list(kinds.Namespace)],
    ["reads live", ({ state }) => state.live(kinds.Namespace)],
    ["fetches", (context) => context.fetch("data:,")],
  ])("gets a 401 from a rule that %s, though it catches the error", async (_, read) => {
    const replica = await cluster.ready({ client: cluster.plane.client, rules: [refusingAfter(read)] });
    const reply = await replica.post(configMapReview("team-a"), holding(NO_TOKEN, CUSTOM));
    expect(reply).toMatchObject({ status: 401, text: expect.stringContaining("only the API server") });
  });

  test("gets the verdict of a rule that reads nothing, with no sign of a RuleException", async () => {
    const { client } = cluster.plane;
    const spec = { rules: ["custom"], where: { namespaces: ["team-a"] }, reason: "Moving" };
    await client.create(RULE_EXCEPTIONS, { metadata: { name: "moving" }, spec });
    const replica = await cluster.ready({ client, rules: [refusingAfter(() => {})] });
    const review = configMapReview("team-a");
    expect((await replica.post(review, { path: CUSTOM })).response.allowed).toBe(true);
    expect((await replica.post(review, holding(NO_TOKEN, CUSTOM))).response.status.code).toBe(403);
  });

  test("cannot turn its calls into as many reads of the API server", async () => {
    const replica = await cluster.ready();
    const reads = () => callsTo(cluster.plane.client, "validatingwebhookconfigurations", "GET");
    const before = await reads();
    await Promise.all(Array.from({ length: 60 }, () => replica.post(stolen(), holding(newToken()))));
    expect((await reads()) - before).toBeLessThan(30);
  });
});

test.each([
  ["a token", newToken()],
  ["no token, as the last release's are,", NO_TOKEN],
])("a path with %s is trusted before the watch brings it, and after it has gone", async (_, token) => {
  const proxy = await startFaultyProxy(cluster.asWebhook);
  const fail = (response) => response.writeHead(503).end("{}");
  const isOurs = ({ fieldSelector }) => fieldSelector === `metadata.name=${CONFIGURATION}`;
  proxy.intercept = (query, response) => query.watch && isOurs(query) && fail(response);
  const [lagging, watching] = await Promise.all([cluster.ready({ client: proxy.client }), cluster.ready()]);
  const { entry } = lagging.ruleSet.paths.get(ROUTES_PATH);
  const connection = { service: { namespace: SYSTEM_NAMESPACE, name: WEBHOOK }, caBundle: btoa(cluster.pem.ca) };
  onTestFinished(() => configure(null));
  await configure([toWebhook({ ...entry, path: withToken(entry.path, token) }, connection)]);

  const verdictOf = async (replica) => (await replica.post(stolen(), holding(token))).response?.status.code;
  expect(await verdictOf(lagging)).toBe(403);
  await configure(null);
  await expect.poll(() => verdictOf(watching)).toBe(403);

  proxy.intercept = (_query, response) => fail(response);
  expect(await lagging.post(stolen(), holding(newToken()))).toMatchObject({ status: 503 });
});

test("a token that an outage showed is replaced with no failed write, and is good only for the settle time", async () => {
  const { client } = cluster.plane;
  const config = { certificates: { settleTime: "10s" } };
  const metadata = { namespace: SYSTEM_NAMESPACE, name: CA_SECRET };
  await client.create(kinds.Secret, { metadata, data: { "ca.crt": btoa(cluster.pem.ca) } });
  const publish = ({ port }, ready) =>
    publishService(client, port, [{ name: "replica", host: LOOPBACK, port, ready, terminating: false }]);
  const registered = () => client.get(kinds.ValidatingWebhookConfiguration, NAME);
  const tokens = async () => tokensInPaths(await registered());
  const write = (namespace) => dryRunOn(client, HTTP_ROUTES, route(namespace, "www.shop.example.com"));

  const first = await cluster.ready({ config });
  await publish(first, true);
  inBackground(registrationDuty(contextFor((await cluster.plane.serviceAccount(CONTROLLER)).client, config)));
  const report = await waitForAdmission({ client });
  const [shown] = await tokens();
  expect((await first.post(stolen(), holding(NO_TOKEN))).status).toBe(401);
  expect((await write("team-b")).status).toBe(403);
  expect(JSON.stringify([report, first.logs, await first.get("/metrics")])).not.toContain(shown);

  await Promise.all([publish(first, false), first.stop()]);
  const [path] = /\/shared\/[^?]+/.exec((await write("team-a")).body.message);
  expect(splitToken(path)).toEqual({ path: ROUTES_PATH, token: shown });
  const failure = await client.create(HTTP_ROUTES, route("team-a", "www.shop.example.com")).catch(String);
  expect(failure).toContain(".token-hidden/");

  const second = await cluster.ready({ config });
  await publish(second, true);
  await expect.poll(async () => (await write("team-a")).status).toBe(201);
  const writes = [
    { name: "an owner's route", send: () => write("team-a"), expected: ["admitted"] },
    { name: "another's route", send: () => write("team-b"), expected: ["refused"] },
  ];
  const statusOn = async (replica) => (await replica.post(stolen(), holding(shown))).status;
  const tally = await whileWriting(
    writes,
    async () => {
      await expect.poll(tokens).not.toContain(shown);
      const started = await cluster.ready({ config });
      expect([await statusOn(second), await statusOn(started)]).toEqual([200, 200]);
      for (const replica of [second, started]) await expect.poll(() => statusOn(replica)).toBe(401);
    },
    { writers: 1 },
  );
  expect(tally.failures).toEqual([]);
});
