import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { HELM } from "../../test/helm/helm.ts";
import { find, renderChart, ROOT } from "../../test/helm/render.ts";
import { gatehouse } from "../../test/run.ts";
import { folderOf } from "../../test/scratch.ts";
import { FEATURES } from "../cli/features.ts";
import { kustomize } from "../dev/tools/kustomize.ts";
import { UsageError } from "../support/errors.ts";
import { bundleConfig } from "./bundle.ts";
import { compile } from "./compile.ts";
import { FORMATS } from "./formats.ts";
import { writeOutput } from "./output.ts";
import { sizeWarnings } from "./size.ts";

const RULE = `import { defineRule, kinds } from "gatehouse";
import { z } from "zod";
import { isForbidden } from "./lib/words.ts";

export default defineRule({
  name: "words",
  match: [kinds.ConfigMap],
  lookups: [kinds.Namespace],
  options: z.object({ also: z.array(z.string()).default([]) }),
  probe: { object: { apiVersion: "v1", kind: "ConfigMap", data: { word: "secret" } } },
  validate: ({ data }) =>
    isForbidden(data?.word) ? [{ code: "word", field: "data.word", message: \`{{ \${data.word} }} é\`, remedy: "Drop it." }] : [],
});
`;

/** A team's folder: a module that imports from a subfolder, which imports JSON and a CommonJS package. */
const PROJECT = {
  "config.yaml":
    "\uFEFFmodules: [rule.ts]\r\naudit: {interval: 1h}\r\nrules:\r\n  words: {also: [no, off, '0o17', '1e3']}\r\n",
  "rule.ts": RULE,
  "lib/words.ts": `import shout from "shout";
import words from "./words.json";

export function isForbidden(word: string): boolean {
  if (word === "crash") throw new Error("crashed");
  return words.includes(shout(word));
}
`,
  "lib/words.json": '["SECRET"]',
  "node_modules/shout/index.js": 'module.exports = (word) => require("util").format("%s", word).toUpperCase();',
};

const bundleOf = (changes = {}) => bundleConfig(join(folderOf({ ...PROJECT, ...changes }), "config.yaml"), FEATURES);
async function compiled(changes = {}) {
  const dir = folderOf({ ...PROJECT, ...changes });
  return compile([join(dir, "rule.ts")], dir);
}

let unchanged;
const projectBundle = () => (unchanged ??= bundleOf());
const configMapIn = (objects) => objects.find(({ kind, data }) => kind === "ConfigMap" && data["config.yaml"]);
const WRITTEN = {
  modules: ["rules.js"],
  audit: { interval: "1h" },
  rules: { words: { also: ["no", "off", "0o17", "1e3"] } },
};

/** Each right that the rules' roles give, as "account: verbs resources in namespace". */
function rightsIn(objects) {
  const bindings = objects.filter(({ roleRef }) => /-rules-(lookups|audit|probe)$/.test(roleRef?.name));
  return bindings
    .flatMap(({ metadata, roleRef, subjects }) =>
      find(objects, roleRef.kind, roleRef.name).rules.flatMap(({ verbs, resources }) =>
        subjects.map(({ name }) => `${name}: ${verbs.join()} ${resources.join()} in ${metadata.namespace ?? "all"}`),
      ),
    )
    .toSorted();
}

const RIGHTS = [
  "gatehouse-controller: create configmaps in gatehouse-probe",
  "gatehouse-controller: list configmaps in all",
  "gatehouse-gate: create configmaps in gatehouse-probe",
  "gatehouse-webhook: get,list,watch namespaces in all",
];

/** Builds an overlay of the base with the Component that is in `dir`/rules. */
function renderWithComponent(dir: string) {
  const resources = [relative(dir, join(ROOT, "overlays", "production"))];
  writeFileSync(join(dir, "kustomization.yaml"), JSON.stringify({ resources, components: ["rules"] }));
  return kustomize(dir);
}

test("a Component gives the pods the least rights, and a module that enforces by itself and keeps its source lines", async () => {
  const dir = folderOf(PROJECT);
  const flags = ["--config", join(dir, "config.yaml"), "--format", "kustomize", "--out", join(dir, "rules")];
  expect(await gatehouse("bundle", ...flags)).toMatchObject({ code: 0, stderr: "" });

  const objects = await renderWithComponent(dir);
  const { metadata, data } = configMapIn(objects);
  expect(JSON.stringify(find(objects, "Deployment", "gatehouse-webhook"))).toContain(metadata.name);
  expect(metadata.annotations).toMatchObject({ "kustomize.toolkit.fluxcd.io/substitute": "disabled" });
  expect(parse(data["config.yaml"])).toEqual(WRITTEN);
  expect(rightsIn(objects)).toEqual(RIGHTS);

  const manifest = (word) =>
    JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, data: { word } });
  const mount = folderOf({ ...data, "refused.json": manifest("Secret"), "crash.json": manifest("crash") });
  const manifests = ["refused.json", "crash.json"].map((file) => join(mount, file));
  const { code, stdout } = await gatehouse("check", "--config", join(mount, "config.yaml"), ...manifests);
  expect(stdout).toContain("{{ Secret }} é");
  expect(stdout).toMatch(/crashed.*lib\/words\.ts:5|lib\/words\.ts:5.*crashed/);
  expect(code).toBe(1);
});

test.skipIf(!HELM)("a values file gives the chart the same module, Config and rights", async () => {
  const bundle = await projectBundle();
  const objects = await renderChart(FORMATS.helm(bundle, "values.yaml")["values.yaml"]);
  const { data } = configMapIn(objects);
  expect(data["rules.js"]).toBe(bundle.modules["rules.js"]);
  expect(parse(data["config.yaml"])).toMatchObject(WRITTEN);
  expect(rightsIn(objects)).toEqual(RIGHTS);
});

test.skipIf(!HELM)("a rule that a Config turns on by its bare name stays on in the chart", async () => {
  const bundle = { ...(await projectBundle()), config: { rules: { "pod-security": null } } };
  const { data } = configMapIn(await renderChart(FORMATS.helm(bundle, "values.yaml")["values.yaml"]));
  expect(parse(data["config.yaml"]).rules).toEqual({ "pod-security": {} });
});

test("the same sources give the same bundle in any folder, so that nothing rolls for no reason", async () => {
  expect((await compiled()).code).toBe((await projectBundle()).modules["rules.js"]);
});

test("a package keeps its own zod only if that is another version than a replica's", async () => {
  const withZod = (version) => ({
    "node_modules/shout/index.js": `require("zod");\n${PROJECT["node_modules/shout/index.js"]}`,
    "node_modules/shout/node_modules/zod/package.json": JSON.stringify({ version }),
    "node_modules/shout/node_modules/zod/index.js": 'exports.mark = "its own zod";',
  });
  expect((await compiled(withZod("3.25.0"))).code).toContain("its own zod");
  expect((await compiled(withZod("4.1.0"))).code).not.toContain("its own zod");
});

test("a library rule that is only named keeps its place and gets its rights, with no module", async () => {
  const { config, modules, rights } = await bundleOf({ "config.yaml": "rules:\n  service-types:\n" });
  expect([config, modules]).toEqual([{ modules: [], rules: { "service-types": {} } }, {}]);
  expect(rights.probes).toEqual([{ apiGroups: [""], resources: ["services"], verbs: ["create"] }]);
});

test("an import that cannot be followed is warned about", async () => {
  const { warnings } = await compiled({ "rule.ts": `${RULE}export const load = (name) => import(name);` });
  expect(warnings).toEqual([expect.stringMatching(/rule\.ts:14: .*will not be bundled/)]);
});

test.for([
  ["a syntax error", { "lib/words.ts": "\nexport {{" }, /words\.ts:2: /],
  [
    "a lazy import that is missing",
    { "rule.ts": `${RULE}export const load = () => import("absent");` },
    /rule\.ts:14: .*"absent"/,
  ],
  ["a rule that ignores its probe", { "lib/words.json": "[]" }, /neither flagged nor changed its probe/],
  [
    "a file that is read and not imported",
    { "rule.ts": `${RULE}import fs from "node:fs";\nfs.readFileSync(new URL("lib/words.json", import.meta.url));` },
    /not once bundled: .*words\.json[^]*Import data as JSON/,
  ],
  [
    "more than a ConfigMap holds",
    {
      "node_modules/shout/index.js": `${PROJECT["node_modules/shout/index.js"]}\nexports.big = "${"x".repeat(2 ** 20)}";`,
    },
    /a ConfigMap holds 1024 KiB\. Its largest parts are:\n {2}shout: 1025 KiB/,
  ],
])("%s is refused", async ([, changes, message]) => {
  const bundling = bundleOf(changes);
  await expect(bundling).rejects.toThrow(message);
  await expect(bundling).rejects.toThrow(UsageError);
});

test("each installer's own limit on size is warned about", () => {
  const [repetitive, random] = [{ file: "a".repeat(300_000) }, { file: randomBytes(300_000).toString("base64") }];
  expect(sizeWarnings("kustomize", { file: "a".repeat(200_000) })).toEqual([]);
  expect(sizeWarnings("kustomize", repetitive)).toEqual([expect.stringContaining("--server-side")]);
  expect(sizeWarnings("helm", repetitive)).toEqual([]);
  expect(sizeWarnings("helm", random)).toEqual([expect.stringContaining("Secret")]);
});

describe("the output", () => {
  test("replaces an earlier bundle, drops the files that it no longer needs, and leaves others alone", async () => {
    const dir = folderOf({ "rules/README.md": "Ours." });
    const out = join(dir, "rules");
    await writeOutput(FORMATS.kustomize(await projectBundle(), out));
    await writeOutput(FORMATS.kustomize(await bundleOf({ "config.yaml": "kind: Config" }), out));
    expect(readdirSync(out)).toEqual(["README.md", "config.yaml", "kustomization.yaml"]);
    expect(rightsIn(await renderWithComponent(dir))).toEqual([]);
  });

  test("never replaces a file that someone wrote, such as the Config itself", async () => {
    const dir = folderOf(PROJECT);
    const writing = writeOutput(FORMATS.kustomize(await projectBundle(), dir));
    await expect(writing).rejects.toThrow(/config\.yaml exists, and gatehouse bundle did not write it/);
    expect(readFileSync(join(dir, "config.yaml"), "utf8")).toBe(PROJECT["config.yaml"]);
    expect(existsSync(join(dir, "kustomization.yaml"))).toBe(false);
  });
});
