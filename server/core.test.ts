import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { run } from "../test/run.ts";
import { folderOf } from "../test/scratch.ts";

const SERVER = import.meta.dirname;
const ROOT = dirname(SERVER);

test("outside features/ and cli/, no source file names a Domain or a claim", () => {
  const sources = readdirSync(SERVER, { recursive: true, encoding: "utf8" }).filter(
    (file) => file.endsWith(".ts") && !/^(features|cli)\/|(^|\/)testing\/|\.test\.ts$/.test(file),
  );
  // Kubernetes has claims of its own.
  const namesOne = (line: string) => /domain|claim/i.test(line.replace(/(volume|resource|re)claim|subdomain/gi, ""));
  const mentions = sources.flatMap((file) =>
    readFileSync(join(SERVER, file), "utf8")
      .split("\n")
      .flatMap((line, index) => (namesOne(line) ? `${file}:${index + 1}: ${line.trim()}` : [])),
  );
  expect(sources).toContain("rules/rule.ts");
  expect(mentions).toEqual([]);
});

const NO_FEATURE = "The core knows no feature";
const NO_PROCESS = "it may depend on none of them";
const NO_GATEHOUSE = "cel/ knows nothing of Gatehouse";
const NO_TESTS = "Only tests may import";
const NOT_BESIDE = "Move what is shared to test/";

const SHARED = ["rules", "engine", "entries", "ruleset"];
const PROCESSES = ["replica", "controller", "gate", "dev", "offline"];

/** A file, what it imports, and why it may not. */
const REFUSED = [
  ["server/kube/a.ts", "server/features/one/rule.ts", NO_FEATURE],
  ["server/engine/a.ts", "server/features/one/rule.ts", NO_FEATURE],
  ["server/replica/a.ts", "server/cli/flags.ts", NO_FEATURE],
  ["server/gate/deep/a.ts", "server/index.ts", NO_FEATURE],
  ...SHARED.flatMap((shared) => PROCESSES.map((name) => [`server/${shared}/a.ts`, `server/${name}/b.ts`, NO_PROCESS])),
  ["server/engine/deep/a.ts", "server/gate/deep/b.ts", NO_PROCESS],
  ["server/cel/a.ts", "server/kube/object.ts", NO_GATEHOUSE],
  ["server/cel/a.ts", "server/feature.ts", NO_GATEHOUSE],
  ["server/cel/deep/a.ts", "server/rules/rule.ts", NO_GATEHOUSE],
  ["server/cel/deep/a.ts", "server/features/one/rule.ts", NO_GATEHOUSE],
  ...["kube", "engine", "cel", "cli", "features/one"].map((name) => [`server/${name}/a.ts`, "test/run.ts", NO_TESTS]),
  ["server/index.ts", "test/run.ts", NO_TESTS],
  ["server/gate/a.ts", "server/gate/testing/stage.ts", NO_TESTS],
  ...["server/cli/a.test.ts", "test/a.ts", "e2e/a.ts", "hack/bench/a.ts"].map((file) => [
    file,
    "server/gate/testing/stage.ts",
    NOT_BESIDE,
  ]),
];

const ALLOWED = [
  ["server/cli/a.ts", "server/features/one/rule.ts"],
  ["server/replica/a.ts", "server/engine/b.ts"],
  ["server/ruleset/a.ts", "server/workers/b.ts"],
  ["server/cel/a.ts", "server/support/text.ts"],
  ["server/cel/a.ts", "server/kube/quantity.ts"],
  ["server/cel/deep/a.ts", "server/support/text.ts"],
  ["server/cel/deep/a.ts", "server/kube/quantity.ts"],
  ["server/cel/deep/a.ts", "server/cel/b.ts"],
  ["server/engine/a.test.ts", "server/dev/system.ts"],
  ["server/engine/a.test.ts", "test/run.ts"],
  ["server/gate/deep/a.test.ts", "server/gate/testing/stage.ts"],
];

test.for(REFUSED)("the lint rules do not let %s import %s", async ([file, imported, reason]) => {
  expect(await complaintsAbout(file, imported)).toContain(reason);
});

test.for(ALLOWED)("the lint rules let %s import %s", async ([file, imported]) => {
  expect(await complaintsAbout(file, imported)).toBe("");
});

test.for([
  [
    "the core's import of a feature's type",
    { "server/a.ts": 'export type { Rule } from "./features/one/rule.ts";' },
    "no-restricted-imports",
  ],
  [
    "its lazy import of a feature",
    { "server/kube/a.ts": 'await import("../features/one/rule.ts");' },
    "no-restricted-imports",
  ],
  [
    "a cycle, even of types",
    {
      "server/a.ts": 'import type { B } from "./b.ts";\nexport type A = B[];',
      "server/b.ts": 'import type { A } from "./a.ts";\nexport type B = { a: A };',
    },
    "no-cycle",
  ],
])("the lint rules refuse %s", async ([, files, rule]) => {
  expect(await lint(files)).toMatchObject({ code: 1, stdout: expect.stringContaining(rule) });
});

const LINES = [...REFUSED, ...ALLOWED];
let diagnostics;

/** One run of the linter serves both tables. Each row's import stands on the line of the row's number. */
async function complaintsAbout(file: string, imported: string): Promise<string> {
  const textOf = (name: string) => LINES.map(([from, to]) => (from === name ? importOf(to, from) : "")).join("\n");
  diagnostics ??= lint(Object.fromEntries(LINES.map(([name]) => [name, textOf(name)]))).then(
    ({ stdout }) => JSON.parse(stdout).diagnostics,
  );
  const line = 1 + LINES.findIndex(([from, to]) => from === file && to === imported);
  return (await diagnostics)
    .filter(({ filename, labels }) => filename === file && labels[0].span.line === line)
    .map(({ message, help }) => `${message} ${help}`)
    .join("\n");
}

function importOf(imported: string, file: string): string {
  return `export * from "${relative(dirname(file), imported).replace(/^(?!\.)/, "./")}";`;
}

function lint(files: Record<string, string>) {
  const cwd = folderOf({ ...files, ".oxlintrc.json": readFileSync(join(ROOT, ".oxlintrc.json"), "utf8") });
  return run(join(ROOT, "node_modules", ".bin", "oxlint"), ["--format", "json"], { cwd });
}
