import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig, loadRuleSet, parseConfig } from "../../test/config.ts";
import { folderOf } from "../../test/scratch.ts";
import { CHART_VALUES } from "./helm-values.ts";

const load = (text: string) => loadConfig(join(folderOf({ "values.yaml": text }), "values.yaml"));

const CHART = readFileSync(new URL("../../charts/gatehouse/values.yaml", import.meta.url), "utf8");

test("every value of the chart is known", () => {
  const schema = readFileSync(new URL("../../charts/gatehouse/values.schema.json", import.meta.url), "utf8");
  expect(new Set([...CHART_VALUES, "modules"])).toEqual(new Set(Object.keys(JSON.parse(schema).properties)));
});

test.for([
  [CHART, {}],
  ["USER-SUPPLIED VALUES:\nwebhook: { replicas: 5 }", {}],
  ["certManager: { enabled: true }", { certificates: { issuer: "External" } }],
  [
    "config:\n  domains: { enabled: no }\n  rules:\n    pinned-images:\n    pod-security: { mode: off, level: null }\n" +
      "  overrides: [{ rules: ['*'], mode: off }]",
    {
      domains: { enabled: false },
      rules: { "pod-security": { mode: "off" } },
      overrides: [{ rules: ["*"], mode: "off" }],
    },
  ],
])("values give the Config that the chart would: %#", async ([text, config]) => {
  expect({ ...(await load(text)), source: undefined }).toEqual(parseConfig(config));
});

test.for(["rules: {}\nimage: a", "exemptNamespaces: [a]\nconfig: {}"])(
  "%j is a Config with a stray key",
  async (text) => {
    await expect(load(text)).rejects.toThrow(/values.yaml:2: top level: unknown field/);
  },
);

const MODULE = `modules:
  small.js: |
    import { defineRule, kinds, z } from "gatehouse";
    const probe = { object: { apiVersion: "v1", kind: "ConfigMap" } };
    export default defineRule({ name: "small", match: [kinds.ConfigMap], options: z.object({ most: z.number() }), validate: () => [], probe });
`;

test("the modules in values run, and give every process the same hash", async () => {
  const text = `config: { rules: { small: { most: 1 } }, modules: [small.js], policies: { files: [p.yaml] } }\n${MODULE}  p.yaml: |
    apiVersion: policies.kyverno.io/v1
    kind: ValidatingPolicy
    metadata: { name: a }
    spec:
      matchConstraints: { resourceRules: [{ apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE] }] }
      validations: [{ expression: "true" }]`;
  const [one, other] = await Promise.all([text, text].map(async (same) => loadRuleSet(await load(same))));
  await Promise.all([one, other].map(({ workers }) => workers.close()));
  expect(one.rules.map(({ name }) => name)).toContain("small");
  expect(one.hash).toBe(other.hash);
});

test.for([
  ["rules:\n  pod-security:\n    mode: warn\n    level: strict", ':4: rules["pod-security"].level'],
  ["rules:\n  pod-security:\n    mode: warn\n    levl: baseline", ':4: rules["pod-security"]: unknown field "levl"'],
  [
    "rules:\n  allowed-registries:\n    registries:\n      - ghcr.io\n      - acme",
    ':5: rules["allowed-registries"].registries[1]',
  ],
  [
    "overrides:\n  - rules: [pod-security]\n    mode: warn\n    options:\n      version: 1.3",
    ":5: overrides[0].options.version",
  ],
  [
    "overrides:\n  - mode: warn\n    rules: [pod-security/host-port]",
    ':3: overrides[0].rules: pod-security/host-port: the rule has no such code. Did you mean "host-ports"?',
  ],
  [
    "overrides:\n  - { rules: [image-mirror/a], mode: warn }",
    ":2: overrides[0].rules: image-mirror/a: a mutator has one mode",
  ],
  ["overrides:\n  - { rules: [pod-security/seccomp], options: {} }", ":2: overrides[0]: an override for a code"],
  ["exemptNamespaces: ['gate*']", ":1: exemptNamespaces[0]: gatehouse-probe cannot be exempt"],
  [`config:\n  rules:\n    small:\n      most: many\n${MODULE}`, ":4: rules.small.most"],
])("an error in %j has its file and line", async ([text, message]) => {
  await expect(load(text).then(loadRuleSet)).rejects.toThrow(`values.yaml${message}`);
});
