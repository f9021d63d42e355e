import { fileURLToPath } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { createAuditor } from "../audit/judge.ts";
import { FEATURES } from "../cli/features.ts";
import { kinds } from "../kube/kinds.ts";
import { parseManifests } from "../manifests/parse.ts";
import { logDecision } from "../replica/log-decision.ts";
import { stateOf } from "../rules/state.ts";
import { loadRuleSet } from "../ruleset/load.ts";
import { admit } from "./admit.ts";
import { checkManifests } from "./check.ts";
import { FORMATS } from "./formats.ts";

const config = parseConfig({
  modules: [fileURLToPath(new URL("testing/secret-rules.ts", import.meta.url))],
  rules: { "pinned-images": {} },
  overrides: [{ rules: ["pinned-images"], where: { namespaces: ["sandbox"] }, mode: "off" }],
});
let ruleSet;
beforeAll(async () => {
  ruleSet = await loadRuleSet(config, FEATURES);
});

function check(objects, old = []) {
  const read = (items) => parseManifests(Buffer.from(items.map((it) => JSON.stringify(it)).join("\n")), "a.json");
  const options = { ruleSet, config, user: {}, namespace: "default", showMutations: true };
  return checkManifests(read(objects), { ...options, old: read(old).manifests });
}

const spec = { containers: [{ name: "app", image: "nginx:1" }] };
const pod = (namespace) => ({ apiVersion: "v1", kind: "Pod", metadata: { namespace, name: "a" }, spec });
const custom = (kind, fields) => ({ apiVersion: "example.com/v1", kind, metadata: { name: "a" }, spec: fields });

test("every format says which objects no rule looked at", async () => {
  const report = await check([pod("default"), pod("kube-system"), pod("sandbox"), custom("Widget", {})]);
  expect(JSON.parse(FORMATS.json(report))).toMatchObject({
    results: [{ judged: true }, { judged: false }, { judged: false }, { judged: false }],
    unjudged: { Pod: 2, "Widget.example.com": 1 },
  });
  expect(FORMATS.text(report)).toBe(
    "notice: no rule looked at 2 Pod, 1 Widget.example.com\nPassed: 4 objects, 3 that no rule looked at.\n",
  );
  expect(FORMATS.github(report)).toContain("::notice title=Gatehouse::no rule looked at 2 Pod");
  expect(FORMATS.junit(report)).toContain('skipped="3"');
  expect(FORMATS.junit(report)).toContain('name="Widget a"><skipped message="no rule looked at it"/>');
});

test.each([
  ["spec.template", { template: { spec } }],
  ["spec.jobs[0].template", { jobs: [{ template: { spec } }] }],
])("a custom workload's template at %s is named, since no Pod rule reaches it", async (field, fields) => {
  const text = FORMATS.text(await check([custom("Rollout", fields)]));
  expect(text).toContain(`a.json:1: warning: Rollout a: no rule looked at ${field} as a Pod.`);
});

const secret = (data) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { namespace: "default", name: "db" },
  data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, btoa(value)])),
});
const SECRET = secret({ password: "hunter2", url: "postgres://app:correct-horse@db", json: "swordfish&3 and more" });
const LEAK = new RegExp(["hunter2", "correct-horse", "swordfish", "aHVudGVyMg", "HUNTER2", "SFVOVEVSMg"].join("|"));

test.each(Object.keys(FORMATS))("check shows nothing that a Secret holds, in %s", async (format) => {
  const output = FORMATS[format](await check([SECRET]));
  expect(output).not.toMatch(LEAK);
  for (const kept of ["data.password", "The password (hidden) is weak.", "is not valid JSON", "upper: (hidden)"]) {
    expect(output).toContain(kept);
  }
});

test("nor what it held before an update", async () => {
  const output = FORMATS.json(await check([secret({ password: "" })], [SECRET]));
  expect(output).toContain("It was (hidden).");
  expect(output).not.toMatch(LEAK);
});

test("an audit, which Events and PolicyReports come from, shows none of it", async () => {
  const { object: _, ...said } = await createAuditor(ruleSet, stateOf([])).judge(kinds.Secret, SECRET);
  expect(said).toMatchObject({ violations: { length: 2 }, failures: { length: 1 } });
  expect(JSON.stringify(said)).not.toMatch(LEAK);
});

test("a replica's log shows none of it", async () => {
  const decision = await admit(ruleSet, { operation: "CREATE", object: SECRET, user: {} }, stateOf([]));
  const lines = [];
  const write = (fields) => lines.push(fields);
  logDecision({ info: write, error: write }, "/", { object: SECRET }, decision);
  expect(lines).toMatchObject([{ violations: { length: 2 } }, { error: expect.stringContaining("not valid JSON") }]);
  expect(JSON.stringify(lines)).not.toMatch(LEAK);
});
