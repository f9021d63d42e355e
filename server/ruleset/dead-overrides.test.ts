import { join } from "node:path";
import { expect, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { folderOf } from "../../test/scratch.ts";
import { bundleConfig } from "../bundle/bundle.ts";
import { FEATURES } from "../cli/features.ts";
import { deadOverrides } from "./dead-overrides.ts";

const { known } = await loadRuleSet(parseConfig({ rules: { "pod-security": {}, "service-types": {} } }));

const of = (where, settings = { mode: "warn" }, ...rules) => ({
  rules: rules[0] ? rules : ["pod-security"],
  where,
  ...settings,
});
const inside = (...namespaces) => ({ namespaces });
const env = (...values) => ({ namespaceLabels: { matchExpressions: [{ key: "env", operator: "In", values }] } });
const STRICT = { options: { level: "restricted" } };
const warnings = (overrides, hasPolicies = false) =>
  deadOverrides(
    known,
    parseConfig({ exemptNamespaces: ["ci-*"], rules: { "pod-security": {} }, overrides }),
    hasPolicies,
  );

test.for([
  [
    /\[1\] can never match: overrides\[0\] comes first/,
    of(inside("team-*")),
    of({ ...inside("team-a"), names: ["web"] }),
  ],
  [/\[2\] can never match: overrides\[0\] or overrides\[1\]/, of(inside("a")), of(inside("b")), of(inside("a", "b"))],
  [/\[1\] can never match/, of(env("dev", "test")), of({ namespaceLabels: { matchLabels: { env: "dev" } } })],
  [/\[1\] can never match/, of(inside("a"), STRICT), of(inside("a"))],
  [/\[1\] can never match/, of(inside("a"), { mode: "off" }), of(inside("a"), STRICT)],
  [/\[1\] only gives its options/, of(inside("a")), of(inside("a"), { ...STRICT, mode: "enforce" })],
  [/\[1\], for pod-security, can never/, of(undefined), of(inside("a"), undefined, "pod-security", "service-types")],
  [/\[1\] can never match/, of(undefined), of(undefined, { mode: "off" }, "pod-security/host-ports")],
  [/\[1\] can never match/, of(undefined, undefined, "team:*"), of(inside("a"), undefined, "team:Policy:a")],
  [/exempt namespace/, of(inside("kube-system", "ci-1"))],
  [/judge no such kind/, of({ kinds: ["Service"] })],
  [/a glob reaches no library rule/, of(undefined, undefined, "required-*")],
])("warns %s", ([message, ...overrides]) => {
  expect(warnings(overrides)).toEqual([expect.stringMatching(message)]);
});

test.for([
  [of(inside("team-a")), of(inside("team-*"))],
  [of({ ...inside("a"), names: ["web"] }), of(inside("a"))],
  [of(env("dev")), of(env("dev", "test"))],
  [of(inside("a")), of(inside("a"), STRICT)],
  [of(undefined, STRICT), of(undefined, { mode: "off" }, "pod-security/host-ports")],
  [of({ containers: ["proxy"] }), of(undefined)],
  [of(inside("a"), STRICT), of(undefined), of(undefined, { mode: "off" }, "pod-security/host-ports")],
])("is silent on %j before %j", (overrides) => {
  expect(warnings(overrides)).toEqual([]);
});

test("a glob may be for the kinds of a cluster's policies", () => {
  const overrides = [of({ kinds: ["Certificate"] }, undefined, "*")];
  expect([warnings(overrides, false).length, warnings(overrides, true).length]).toEqual([1, 0]);
});

test.for([
  ["team:ClusterPolicy:lables", 'Did you mean "team:ClusterPolicy:labels"?'],
  ["taem:ClusterPolicy:labels", 'Did you mean "team:ClusterPolicy:labels"?'],
  ["team:ValidatingPolicy", "team:ClusterPolicy:labels"],
  ["team:ClusterPolicy:l*"],
  ["later:ClusterPolicy:labels"],
])("%s is warned of only if it misses a policy that is known", ([item, advice]) => {
  const policy = { name: "team:ClusterPolicy:labels", phase: "validate", resources: [] };
  const config = parseConfig({ overrides: [of(undefined, undefined, item)] });
  expect(deadOverrides([...known, policy], config, true)).toEqual(advice ? [expect.stringContaining(advice)] : []);
});

test("bundle warns too, with the line", async () => {
  const text =
    "rules: { pod-security: {} }\noverrides:\n  - { rules: ['*'], mode: warn }\n  - { rules: [pod-security], mode: off }";
  const bundle = await bundleConfig(join(folderOf({ "config.yaml": text }), "config.yaml"), FEATURES);
  expect(bundle.warnings).toEqual([expect.stringContaining("config.yaml:4: overrides[1] can never match")]);
});

test("overrides that would combine in too many ways are refused", async () => {
  const names = Array.from({ length: 80 }, (_, index) => `n${index}`);
  const overrides = [...names.map((name) => of(inside(name))), ...names.map((name) => of(env(name), STRICT))];
  await expect(loadRuleSet(parseConfig({ overrides }))).rejects.toThrow("more than 5000 pairs of them");
});
