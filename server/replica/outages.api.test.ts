// What users of the API server see when something that every replica depends on goes away.
import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { strictHostnames } from "../../test/hostnames/strict.ts";
import { dryRunOn, verdictOf, whileWriting } from "../../test/load/writers.ts";
import { CONFIGURATION } from "../../test/names.ts";
import { startSystem } from "../../test/system.ts";
import { applyDomainAndRoute, createTenants, dryRunConfigMap, lookupWrites, routeWrites } from "../../test/tenants.ts";
import { PROVED_ANNOTATION } from "../config/installation.ts";
import { LOOPBACK } from "../dev/ports.ts";
import { kinds } from "../kube/kinds.ts";
import { resource } from "../kube/object.ts";
import { pause, SECOND } from "../support/time.ts";

const TRUST_LIMIT = 5 * SECOND;
const CLUSTER_ROLES = resource("rbac.authorization.k8s.io/v1", "ClusterRole", { clusterScoped: true });

const outside = createServer((_, response) => response.end());
let system, client;

beforeAll(async () => {
  await once(outside.listen(0, LOOPBACK), "listening");
  const moduleOf = (name) => fileURLToPath(new URL(`../../test/modules/${name}.ts`, import.meta.url));
  const config = {
    modules: ["needs-service", "asks-outside"].map(moduleOf),
    rules: { "asks-outside": { url: `http://${LOOPBACK}:${outside.address().port}` } },
    caches: { trustLimit: `${TRUST_LIMIT}ms` },
  };
  system = await startSystem({ controllers: 1, config: strictHostnames(config) });
  ({ client } = system);
  await createTenants(client);
});
afterAll(async () => {
  outside.close();
  await system?.stop();
});

const pagesOf = (path) =>
  Promise.all(
    system.replicas.members.map(async ({ metricsPort }) =>
      (await fetch(`http://${LOOPBACK}:${metricsPort}${path}`)).text(),
    ),
  );
const onBoth = (pattern) => Array(2).fill(expect.stringMatching(pattern));
const ageOf = (page) => Number(/^gatehouse_cache_age_seconds (.*)$/m.exec(page)[1]) * SECOND;
const untilStale = () =>
  expect.poll(async () => Math.min(...(await pagesOf("/metrics")).map(ageOf))).toBeGreaterThan(TRUST_LIMIT);
const dryRunSecret = () =>
  dryRunOn(client, kinds.Secret, {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { namespace: "team-a", name: "token" },
  });

async function moreWrites(tally, count = 100) {
  const goal = tally.writes + count;
  await expect.poll(() => tally.writes).toBeGreaterThan(goal);
}

/** Kills both replicas at once, and waits until their successors are ready. */
async function restartEveryReplica() {
  const pids = system.replicas.members.map(({ pid }) => pid);
  for (const pid of pids) process.kill(pid, "SIGKILL");
  await expect.poll(() => system.replicas.members.every(({ pid, ready }) => ready && !pids.includes(pid))).toBe(true);
}

test.for([
  [
    "stands still",
    async () => {
      system.apiServer.pause();
      await untilStale().finally(() => system.apiServer.resume());
    },
  ],
  ["restarts", () => system.apiServer.restart(TRUST_LIMIT)],
])("after the API server %s past the trust limit, no write fails from one second on", async ([event, interrupt]) => {
  const unready = [];
  const noteUnready = () => unready.push(...system.replicas.members.filter(({ ready }) => !ready));
  system.replicas.on("change", noteUnready);
  onTestFinished(() => void system.replicas.off("change", noteUnready));

  let graceEndsAt;
  const { failures } = await whileWriting([...routeWrites(client), ...lookupWrites(client)], async (tally) => {
    await moreWrites(tally);
    await interrupt();
    graceEndsAt = Date.now() + SECOND;
    await pause(SECOND);
    const { status, body } = await applyDomainAndRoute(client, `${event.replace(" ", "-")}.example.org`);
    expect([status, body.message]).toEqual([201, undefined]);
    await moreWrites(tally, 200);
  });
  expect(failures.filter(({ sentAt }) => sentAt >= graceEndsAt)).toEqual([]);
  expect(failures.filter(({ problem }) => problem.startsWith("admitted"))).toEqual([]);
  expect(unready).toHaveLength(0);
});

test("with a rule's outside service down, restarted replicas turn ready, and only that rule's writes fail", async () => {
  expect(verdictOf(await dryRunSecret())).toBe("admitted");
  outside.close().closeAllConnections();
  await restartEveryReplica();

  const { failures } = await whileWriting([...routeWrites(client), ...lookupWrites(client)], async (tally) => {
    expect((await dryRunSecret()).body.message).toContain('could not decide: rule "asks-outside" failed');
    await moreWrites(tally);
  });
  expect(failures).toEqual([]);
});

test("with a looked-up kind's rights revoked, replicas stay ready or turn so, and only its rule's writes fail", async () => {
  const isProved = async () =>
    PROVED_ANNOTATION in
    (await client.get(kinds.ValidatingWebhookConfiguration, { name: CONFIGURATION })).metadata.annotations;
  await expect.poll(isProved).toBe(true);
  const role = (await client.list(CLUSTER_ROLES)).find(
    ({ metadata, rules }) => metadata.name.startsWith("gatehouse-dev:lookups") && rules[0].resources[0] === "services",
  );
  const setRules = (rules) => client.patch(CLUSTER_ROLES, role.metadata, "merge", { rules });

  async function expectOnlyThatRuleToFail(tally) {
    await expect.poll(() => pagesOf("/metrics")).toEqual(onBoth(/^gatehouse_rule_degraded{rule="needs-service"} 1$/m));
    expect((await dryRunConfigMap(client, { service: "kubernetes" })).body.message).toMatch(
      /could not decide: rule "needs-service" failed: .*services is forbidden/,
    );
    expect(verdictOf(await dryRunConfigMap(client, {}))).toBe("admitted");
    expect(await pagesOf("/readyz")).toEqual(["ok\n", "ok\n"]);
    await moreWrites(tally);
  }
  await setRules([]);
  expect((await whileWriting(routeWrites(client), expectOnlyThatRuleToFail)).failures).toEqual([]);
  await restartEveryReplica();
  expect((await whileWriting(routeWrites(client), expectOnlyThatRuleToFail)).failures).toEqual([]);

  await setRules(role.rules);
  await expect.poll(() => pagesOf("/metrics")).toEqual(onBoth(/^gatehouse_rule_degraded{rule="needs-service"} 0$/m));
  expect(verdictOf(await dryRunConfigMap(client, { service: "kubernetes" }))).toBe("admitted");
});
