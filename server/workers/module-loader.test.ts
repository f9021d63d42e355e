import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { run } from "../../test/run.ts";
import { folderOf } from "../../test/scratch.ts";
import { FEATURES } from "../cli/features.ts";
import { loadConfig } from "../config/load.ts";
import * as gatehouse from "../index.ts";
import { ModuleLoader } from "./module-loader.ts";

const moduleWith = (name, header = "") => `${header}
import { defineRule, kinds } from "gatehouse";
import { z } from "zod";
export default defineRule({
  name: ${name},
  match: [kinds.Pod],
  options: z.strictObject({}),
  probe: { object: { apiVersion: "v1", kind: "Pod" } },
  validate: () => [],
});`;

const load = (dir, ...names) => loadRuleSet(parseConfig({ modules: names.map((name) => join(dir, name)) }));
/** On this thread, which loads the compiler once, where each worker loads it again. */
const loadHere = async (dir, name) => new ModuleLoader(gatehouse, {}).rulesIn(join(dir, name));
const namesIn = ({ targets }) => targets.get("/validate/pods").rules.map(({ name }) => name);

test("TypeScript and JavaScript load from a folder with no node_modules, laid out as the kubelet mounts it", async () => {
  const dir = folderOf({});
  mkdirSync(join(dir, "..2026"));
  symlinkSync("..2026", join(dir, "..data"));
  const files = {
    "a.ts": `\uFEFF${moduleWith('"a" as string')}`.replaceAll("\n", "\r\n"),
    "b.js": moduleWith('"b"'),
    "c.mjs": moduleWith("name", 'import { name } from "./name.ts";'),
    "name.ts": 'export const name: string = "c";',
  };
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(join(dir, "..2026", name), content);
    symlinkSync(join("..data", name), join(dir, name));
  }
  const ruleSet = await load(dir, "a.ts", "b.js", "c.mjs");
  expect(namesIn(ruleSet)).toEqual(["a", "b", "c"]);
});

test("a change to a file that a module imports changes the hash, in the same process", async () => {
  const dir = folderOf({ "a.ts": moduleWith('"a"', 'import "./limit.ts";'), "limit.ts": "export const limit = 1;" });
  const first = await load(dir, "a.ts");
  expect(first.files).toEqual([join(dir, "a.ts"), join(dir, "limit.ts")]);
  expect((await load(dir, "a.ts")).hash).toBe(first.hash);
  writeFileSync(join(dir, "limit.ts"), "export const limit = 2;");
  expect((await load(dir, "a.ts")).hash).not.toBe(first.hash);
});

test.each([
  ["a syntax error", "\n\nconst a: number = = 1;", "a.ts:3: cannot load the module: ParseError"],
  ["an exception", "interface A {\n  a: 1;\n}\nthrow new Error('no');", "a.ts:4: cannot load the module: no"],
  ["a missing package", '\nimport "left-pad";', "a.ts:2: cannot load the module: Cannot find module 'left-pad'"],
  ["an error in a file that it imports", 'import "./helper.ts";', "helper.ts:2: cannot load the module"],
  [
    "a rule with no probe",
    moduleWith('"a"').replace(/probe.*/, ""),
    'a.ts:4: cannot load the module: rule "a" has no probe',
  ],
  ["no default export", "export const a = 1;", "a.ts: cannot load the module: its default export must be a rule"],
])("%s is named by file and line", async (_, content, message) => {
  const dir = folderOf({ "a.ts": content, "helper.ts": "\nnull.a;" });
  await expect(loadHere(dir, "a.ts")).rejects.toMatchObject({
    name: "UsageError",
    message: expect.stringContaining(join(dir, message)),
  });
});

test("a worker passes on the error, with its file and line", async () => {
  const dir = folderOf({ "a.ts": 'import "./helper.ts";', "helper.ts": "interface A {\n  a: 1;\n}\nnull.a;" });
  await expect(load(dir, "a.ts")).rejects.toMatchObject({
    name: "UsageError",
    message: expect.stringContaining(join(dir, "helper.ts:4: cannot load the module")),
  });
});

test("a condition that is not CEL is refused at load, since the API server would refuse every entry with it", async () => {
  const match = '{ resource: kinds.Pod, matchConditions: [{ name: "c", expression: "object.a ==" }] }';
  const dir = folderOf({ "a.ts": moduleWith('"a"').replace("kinds.Pod", match) });
  await expect(load(dir, "a.ts")).rejects.toThrow('rule "a": cannot parse its condition "c"');
});

test("a condition or a skipIf that the API server would refuse fails at load, with the rule's name", async () => {
  const withSkipIf = (text) => moduleWith('"a"').replace("validate:", `skipIf: ${JSON.stringify(text)}, validate:`);
  const condition = '{ resource: kinds.Pod, matchConditions: [{ name: "_x", expression: "true" }] }';
  for (const [module, message] of [
    [moduleWith('"a"').replace("kinds.Pod", condition), "starts and ends with a letter or a digit"],
    [
      withSkipIf("objct.spec.a == 1"),
      'rule "a": cannot parse its skipIf: there is no variable "objct". Did you mean "object"?',
    ],
    [withSkipIf("object.metadata.name.startWith('a')"), 'there is no function "startWith". Did you mean "startsWith"?'],
  ]) {
    await expect(load(folderOf({ "a.ts": module }), "a.ts")).rejects.toThrow(message);
  }
});

function writePackage(dir, name, manifest, code) {
  mkdirSync(join(dir, "node_modules", name), { recursive: true });
  writeFileSync(join(dir, "node_modules", name, "package.json"), JSON.stringify({ name, ...manifest }));
  writeFileSync(join(dir, "node_modules", name, "index.js"), code);
}

test("default imports give Node's modules and CommonJS packages, and a package's code counts in the hash", async () => {
  const header = 'import path from "node:path"; import shout from "shout"; import * as all from "node:path";';
  const dir = folderOf({ "a.ts": moduleWith('shout(path.basename("/x/a")) + all.basename("/c")', header) });
  writePackage(dir, "shout", {}, 'module.exports = (text) => text + "b";');
  const first = await load(dir, "a.ts");
  expect(namesIn(first)).toEqual(["abc"]);
  writePackage(dir, "shout", {}, "module.exports = (text) => `${text}b`;");
  expect((await load(dir, "a.ts")).hash).not.toBe(first.hash);
});

test("modules takes folders, less their helpers and tests, and packages", async () => {
  const dir = folderOf({ "config.yaml": "modules: [rules, team-rules]" });
  mkdirSync(join(dir, "rules"));
  const files = { "a.ts": moduleWith('"a"'), "a.test.ts": "export default 1;", "helper.ts": "export const a = 1;" };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, "rules", name), content);
  writePackage(dir, "team-rules", { type: "module", exports: { import: "./index.js" } }, moduleWith('"b"'));
  const ruleSet = await loadRuleSet(await loadConfig(join(dir, "config.yaml"), FEATURES));
  expect(namesIn(ruleSet)).toEqual(["a", "b"]);
});

/** The URL of every module that a fresh process imports on its own thread to load the rules, and whether it has workers. */
async function importsFor(modules) {
  const dist = new URL("../../dist/", import.meta.url).href;
  const dir = folderOf({
    "hook.mjs": `
      import { appendFileSync } from "node:fs";
      export function load(url, context, next) {
        appendFileSync(new URL("imports.txt", import.meta.url), url + "\\n");
        return next(url, context);
      }`,
    "main.mjs": `
      (await import("node:module")).register("./hook.mjs", import.meta.url);
      const { parseConfig } = await import("${dist}config/load.js");
      const { FEATURES } = await import("${dist}cli/features.js");
      const config = parseConfig(${JSON.stringify({ modules })}, FEATURES);
      const { workers } = await (await import("${dist}ruleset/load.js")).loadRuleSet(config, FEATURES);
      // The hook sees nothing that is required.
      const required = Object.keys((await import("node:module")).createRequire(import.meta.url).cache);
      (await import("node:fs")).appendFileSync(new URL("imports.txt", import.meta.url), required.join("\\n"));
      console.log(workers !== undefined);`,
  });
  const { code, stdout } = await run(process.execPath, [join(dir, "main.mjs")]);
  expect(code).toBe(0);
  return { imports: readFileSync(join(dir, "imports.txt"), "utf8"), hasWorkers: JSON.parse(stdout) };
}

test("a replica has workers only if it has modules, and never loads the compiler, the gate, dev or client-node", async () => {
  expect(await importsFor([])).toEqual({ imports: expect.not.stringContaining("/jiti/"), hasWorkers: false });
  const { imports, hasWorkers } = await importsFor([join(folderOf({ "a.ts": moduleWith('"a"') }), "a.ts")]);
  expect(hasWorkers).toBe(true);
  expect(imports).toContain("/ruleset/load.js");
  expect(imports).not.toMatch(/dist\/(gate|dev|controller)\/|client-node|\/jiti\//);
});
