import { fileURLToPath } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { FEATURES } from "../cli/features.ts";
import { parseConfig } from "../config/load.ts";
import { parseManifests } from "../manifests/parse.ts";
import { loadRuleSet } from "../ruleset/load.ts";
import { checkManifests, schemasOf } from "./check.ts";
import { FORMATS } from "./formats.ts";

const config = parseConfig(
  {
    domains: { unclaimed: "Deny" },
    modules: [fileURLToPath(new URL("testing/changes.ts", import.meta.url))],
    overrides: [{ rules: ["no-debug"], where: { namespaceLabels: { matchLabels: { env: "dev" } } }, mode: "warn" }],
  },
  FEATURES,
);
let ruleSet;
beforeAll(async () => {
  ruleSet = await loadRuleSet(config, FEATURES);
});

function check(now, old = [], showMutations = false) {
  const read = (documents, file) => parseManifests(Buffer.from(documents.join("\n---\n")), file, schemasOf(ruleSet));
  const options = { ruleSet, config, user: {}, namespace: "default", showMutations };
  return checkManifests(read(now, "new.yaml"), { ...options, old: read(old, "old.yaml").manifests });
}
const outcomes = async (now, old) =>
  (await check(now, old)).results.map(({ operation, name, verdict }) => `${operation} ${name}: ${verdict}`);

const manifest =
  (apiVersion, kind) =>
  (metadata, rest = "") =>
    `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: { ${metadata} }\n${rest}`;
const configMap = manifest("v1", "ConfigMap");
const namespace = manifest("v1", "Namespace");
const domain = (home) => manifest("gatehouse.dev/v1alpha1", "Domain")(`name: shop.example.com, namespace: ${home}`);
const exception = (spec) => manifest("gatehouse.dev/v1alpha1", "RuleException")("name: on-call", `spec: { ${spec} }`);
const ingress = manifest("networking.k8s.io/v1", "Ingress")("name: web", "spec: { rules: [host: shop.example.com] }");
const DEBUG = "data: { debug: all }";

test("a CRD anywhere in the input gives its objects their defaults before a rule sees them", async () => {
  const route = manifest("gateway.networking.k8s.io/v1", "HTTPRoute")("name: web", "spec: {}");
  const crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition")(
    "name: httproutes.gateway.networking.k8s.io",
    `spec: { group: gateway.networking.k8s.io, names: { kind: HTTPRoute }, versions: [{ name: v1, schema:
      { openAPIV3Schema: { properties: { spec: { properties: { hostnames: { default: [a.example.com] } } } } } } }] }`,
  );
  expect(await outcomes([route])).toEqual(["CREATE web: admitted"]);
  expect(await outcomes([route, crd])).toContain("CREATE web: refused");
});

test("an object on both sides is an update, whose old violations the ratchet excuses", async () => {
  const old = [configMap("name: a, namespace: default", DEBUG), configMap("name: b"), configMap("name: c")];
  const now = [configMap("name: a", DEBUG), configMap("name: b", DEBUG), configMap("name: c", "data: { owner: me }")];
  expect(await outcomes([...now, configMap("name: a, namespace: other", DEBUG)], old)).toEqual([
    "UPDATE a: admitted",
    "UPDATE b: refused",
    "UPDATE c: refused",
    "CREATE a: refused",
  ]);
});

test("an object that is only on the old side is a deletion, reported where it was written", async () => {
  const report = await check([], [configMap("name: a", DEBUG), configMap("name: b", "data: { keep: it }")]);
  expect(FORMATS.text(report).split("\n")).toEqual([
    "old.yaml:9: error: deleting ConfigMap default/b: data.keep: It must stay. Undo it. [kept/kept]",
    "Failed: 2 objects, 2 to delete, 1 refused.",
    "",
  ]);
});

test("an unreadable document fails the check, and is not taken for a deletion", async () => {
  const kept = configMap("name: a", "data: { keep: it }");
  expect(await check([`${kept}}`], [kept])).toMatchObject({
    passed: false,
    results: [],
    errors: [{ file: "new.yaml" }],
  });
});

test("a Domain that stays keeps its name against a new one, and one that goes covers no new route", async () => {
  expect(await outcomes([domain("rival"), domain("default"), ingress], [domain("default")])).toEqual([
    "CREATE shop.example.com: refused",
    "UPDATE shop.example.com: admitted",
    "CREATE web: admitted",
  ]);
  expect(await outcomes([ingress], [domain("default")])).toContain("CREATE web: refused");
});

test("an object with a generateName is always new, and is reported under that name", async () => {
  const generated = configMap("generateName: run-", DEBUG);
  expect(await outcomes([generated], [generated])).toEqual(["CREATE run-: refused"]);
});

test("a rule that counts sees the other objects, and not the one that is being created", async () => {
  const quotas = ["name: a", "generateName: b", "generateName: b"].map((it) => manifest("v1", "ResourceQuota")(it));
  expect((await check(quotas.slice(0, 2))).passed).toBe(true);
  expect((await check(quotas)).passed).toBe(false);
});

test("a Namespace's labels choose an override, even from the end of the input", async () => {
  const maps = ["dev", "prod", "absent"].map((home) => configMap(`name: a, namespace: ${home}`, DEBUG));
  const { results } = await check([...maps, namespace("name: dev, labels: { env: dev }"), namespace("name: prod")]);
  expect(results.flatMap(({ violations }) => violations.map(({ mode }) => mode))).toEqual([
    "warn",
    "enforce",
    "enforce",
  ]);
});

test("a RuleException anywhere in the input excuses what it names, and every format says so", async () => {
  const excuse = exception("rules: [no-debug], where: { names: [a] }, reason: An incident");
  const report = await check([configMap("name: a", DEBUG), configMap("name: b", DEBUG), excuse]);
  expect(report.results.slice(0, 2)).toMatchObject([
    {
      verdict: "admitted",
      violations: [],
      excused: [{ line: 4, rule: "no-debug", code: "debug", exception: "on-call" }],
    },
    { verdict: "refused", excused: [] },
  ]);
  for (const format of ["text", "github", "junit"]) {
    const lines = FORMATS[format](report).split("\n");
    expect(
      lines.filter((line) => /default\/a.*on-call/.test(line)),
      format,
    ).toEqual([expect.stringContaining("excuses data.debug [no-debug/debug]")]);
  }
  expect(FORMATS.text(report)).toContain("1 excused");
});

test.each([
  ["has expired", 'rules: [no-debug], reason: Over, expires: "2020-01-01T00:00:00Z"', undefined],
  ["gives no reason", "rules: [no-debug]", "spec.reason is missing"],
  ["misspells a field", "rules: [no-debug], reason: x, were: { names: [b] }", '"were". Did you mean "where"?'],
])("a RuleException that %s excuses nothing", async (_, spec, error) => {
  const { results, errors } = await check([configMap("name: a", DEBUG), exception(spec)]);
  expect(results[0].verdict).toBe("refused");
  expect(errors).toMatchObject(error ? [{ line: 9, message: expect.stringContaining(error) }] : []);
});

test("mutations show as a diff without the object's other values, and as a patch", async () => {
  const secret = manifest("v1", "Secret")("name: a, labels: { app: web }", "stringData: { password: hunter2 }");
  const report = await check([secret, configMap("name: b")], [], true);
  const diff = ["  metadata:", "    labels:", '+     stamped: "yes"'];
  expect(report.results).toMatchObject([
    { patch: [{ op: "add", path: "/metadata/labels/stamped", value: "yes" }], diff },
    { patch: [], diff: [] },
  ]);
  const heading = "new.yaml:1: notice: Secret default/a: the mutators change it:";
  expect(FORMATS.text(report)).toBe([heading, ...diff, "Passed: 2 objects, 1 mutated.\n"].join("\n"));
  expect(FORMATS.github(report)).toContain(diff.join("%0A"));
  expect(FORMATS.junit(report)).toContain("+     stamped: &#34;yes&#34;</system-out>");
  expect(FORMATS.json(await check([secret]))).not.toMatch(/patch|diff/);
});
