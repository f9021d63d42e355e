import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { loadConfig, loadRuleSet } from "../../../../test/config.ts";
import { validating } from "../../../../test/policies/cluster.ts";
import { scratchDir } from "../../../../test/scratch.ts";
import { bundleConfig } from "../../../bundle/bundle.ts";
import { FORMATS } from "../../../bundle/formats.ts";
import { writeOutput } from "../../../bundle/output.ts";
import { FEATURES } from "../../../cli/features.ts";
import { classic, deny } from "../testing/classic.ts";

function configWith(...policies: object[]): string {
  const dir = scratchDir();
  mkdirSync(join(dir, "policies"));
  writeFileSync(join(dir, "policies/all.yaml"), policies.map((policy) => stringify(policy)).join("---\n"));
  writeFileSync(join(dir, "config.yaml"), "policies: { files: [policies/] }");
  return join(dir, "config.yaml");
}
const load = async (file: string) => loadRuleSet(await loadConfig(file));

test("a bundle carries the policies, and the rights for what they look up", async () => {
  const policy = validating("reads", 'resource.List("v1", "services", "a").items == []');
  const bundle = await bundleConfig(configWith(policy), FEATURES);
  expect(bundle.rights.lookups).toEqual([
    { namespace: "a", apiGroups: [""], resources: ["services"], verbs: ["get", "list", "watch"] },
  ]);

  const out = scratchDir();
  await writeOutput(FORMATS.kustomize(bundle, out));
  expect(readFileSync(join(out, "kustomization.yaml"), "utf8")).toContain("policies.yaml");
  expect((await load(join(out, "config.yaml"))).featureFiles).toMatchObject([{ objects: [{ spec: policy.spec }] }]);
});

test("a policy's text is part of the rule set's hash", async () => {
  const file = configWith(validating("one", "true"));
  const before = await load(file);
  writeFileSync(before.files[0], stringify(validating("one", "false")));
  expect((await load(file)).hash).not.toBe(before.hash);
});

test("a rule that a Go client wrote out with an empty generate is not taken for one that generates", async () => {
  const exported = classic("old", { ...deny(), generate: { clone: {}, cloneList: {} }, mutate: { targets: null } });
  expect((await load(configWith(exported))).featureFiles).toMatchObject([{ objects: [{ kind: "ClusterPolicy" }] }]);
});

test.for<[string, object[], RegExp]>([
  ["a bad expression", [validating("bad", "1 +")], /all\.yaml:\d+: spec\.validations\[0\]\.expression/],
  ["a name twice", [validating("one", "true"), validating("one", "true")], /another ValidatingPolicy one/],
  ["no policy", [], /holds no policy/],
])("files with %s keep a replica from starting", async ([, policies, message]) => {
  await expect(load(configWith(...policies))).rejects.toThrow(message);
});
