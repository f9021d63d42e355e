import { afterAll, beforeAll, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { ingress, route, xListenerSet } from "../../../../test/hostnames/objects.ts";
import { STRICT_HOSTNAMES_FILE } from "../../../../test/hostnames/strict.ts";
import { gatehouse } from "../../../../test/run.ts";
import { startSystem } from "../../../../test/system.ts";
import { kinds } from "../../../kube/kinds.ts";
import { DOMAINS, HTTP_ROUTES, INGRESSES, X_LISTENER_SETS } from "../model/resources.ts";

const TEAMS = Array.from({ length: 50 }, (_, index) => `team-${index}`);

/** These take the place of a team's last route. */
const PLANTED = {
  "team-0": "app-0.team-1.example.com",
  "team-2": "status.example.com",
  "team-3": "status.example.com",
  "team-4": "*.preview.example.com",
  "team-5": "pr-1.preview.example.com",
  "team-6": "example.org",
  "team-7": "docs.example.org",
  "team-8": "intranet",
};

let system;
const run = (...args) => gatehouse(...args, "--config", STRICT_HOSTNAMES_FILE, "--kubeconfig", system.kubeconfig);
const report = async (command) => JSON.parse((await run(command, "-o", "json")).stdout);

beforeAll(async () => {
  // As on the day that Gatehouse is installed: the routes are there, and nobody has a Domain.
  system = await startSystem({ replicas: 1, controllers: 1 });
  for (const namespace of TEAMS) {
    await system.client.create(kinds.Namespace, { metadata: { name: namespace } });
    const writes = Array.from({ length: 10 }, (_, index) => {
      const label = index === 1 && namespace !== "team-1" ? "" : `app-${index}.`;
      const hostname = (index === 9 && PLANTED[namespace]) || `${label}${namespace}.example.com`;
      return system.client.create(HTTP_ROUTES, { ...route([hostname]), metadata: { namespace, name: `app-${index}` } });
    });
    await Promise.all(writes);
  }
});
afterAll(() => system?.stop());

test("among 500 routes adopt finds the 5 conflicts, and once its output is applied audit reports nothing else", async () => {
  expect((await report("audit")).results).toHaveLength(500);

  const { conflicts } = await report("adopt");
  expect(conflicts.map(({ name, reason }) => `${reason} ${name}`)).toEqual([
    "shared app-0.team-1.example.com",
    "nested example.org",
    "unclaimable intranet",
    "wildcard preview.example.com",
    "shared status.example.com",
  ]);

  const { code, stdout, stderr } = await run("adopt");
  expect(code).toBe(1);
  expect(stderr).toContain("HTTPRoute team-0/app-9 serves app-0.team-1.example.com");
  // One for each team that serves its own name, nine for the hosts of team-1, which does not; and docs.example.org.
  expect(parseAllDocuments(stdout)).toHaveLength(49 + 9 + 1);
  expect(await system.client.list(DOMAINS)).toEqual([]);

  expect(await system.kubectl(["apply", "-f", "-"], { input: stdout })).toMatchObject({ code: 0, stderr: "" });
  const states = async () => (await system.client.list(DOMAINS)).map(({ status }) => status?.conditions[0].status);
  await expect.poll(states, { interval: 250 }).toEqual(Array(59).fill("True"));

  const names = (objects) => new Set(objects.map(({ namespace, name }) => `${namespace}/${name}`));
  const audit = await report("audit");
  expect(audit).toMatchObject({ passed: false, objects: 559, errors: [] });
  expect(names(audit.results)).toEqual(names(conflicts.flatMap(({ objects }) => objects)));
  expect(await report("adopt")).toEqual({ domains: [], conflicts });
});

test("audit finds the routes whose Domain was deleted, though nobody wrote to them", async () => {
  await system.client.delete(DOMAINS, { namespace: "team-20", name: "team-20.example.com" });
  const codes = async () => {
    const { results } = await report("audit");
    return results.filter(({ namespace }) => namespace === "team-20").map(({ violations }) => violations[0].code);
  };
  await expect.poll(codes).toEqual(Array(10).fill("released"));
});

test("audit and adopt read annotations and XListenerSets", async () => {
  await system.client.create(kinds.Namespace, { metadata: { name: "late" } });
  const conditions = [{ field: "host-header", hostHeaderConfig: { values: ["alb.example"] } }];
  const annotations = {
    "alb.ingress.kubernetes.io/conditions.app": JSON.stringify(conditions),
    "konghq.com/host-aliases": "kong.example,",
  };
  const metadata = { namespace: "late", name: "app" };
  await system.client.create(INGRESSES, { ...ingress(["rule.example"]), metadata: { ...metadata, annotations } });
  await system.client.create(X_LISTENER_SETS, { ...xListenerSet(["listener.example"]), metadata });

  const names = ["alb.example", "kong.example", "listener.example", "rule.example"];
  const results = (await report("audit")).results.filter(({ namespace }) => namespace === "late");
  expect(new Set(results.flatMap(({ violations }) => violations.map(({ value }) => value)))).toEqual(new Set(names));
  const domains = (await report("adopt")).domains.filter(({ metadata }) => metadata.namespace === "late");
  expect(domains.map(({ spec }) => spec.domainName)).toEqual(names);
});
