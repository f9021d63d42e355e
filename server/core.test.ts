import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { run } from "../test/run.ts";
import { scratchDir } from "../test/scratch.ts";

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

const FEATURE = { "features/one/rule.ts": "export const rule = 1;\nexport type Rule = 1;" };

test.for([
  [
    "the core's import of a feature",
    { "kube/a.ts": 'export { rule } from "../features/one/rule.ts";' },
    "no-restricted-imports",
  ],
  [
    "its import of a feature's type",
    { "a.ts": 'export type { Rule } from "./features/one/rule.ts";' },
    "no-restricted-imports",
  ],
  [
    "its lazy import of a feature",
    { "kube/a.ts": 'await import("../features/one/rule.ts");' },
    "no-restricted-imports",
  ],
  [
    "its import of the package's index",
    { "gate/deep/a.ts": 'export * from "../../index.ts";' },
    "no-restricted-imports",
  ],
  [
    "a cycle, even of types",
    {
      "a.ts": 'import type { B } from "./b.ts";\nexport type A = B[];',
      "b.ts": 'import type { A } from "./a.ts";\nexport type B = { a: A };',
    },
    "no-cycle",
  ],
])("the lint rules refuse %s", async ([, files, rule]) => {
  expect(await lint(files)).toMatchObject({ code: 1, stdout: expect.stringContaining(rule) });
});

test("the lint rules let cli/ import a feature", async () => {
  expect(await lint({ "cli/a.ts": 'export { rule } from "../features/one/rule.ts";' })).toMatchObject({ code: 0 });
});

function lint(files: Record<string, string>) {
  const cwd = scratchDir();
  cpSync(join(ROOT, ".oxlintrc.json"), join(cwd, ".oxlintrc.json"));
  for (const [name, text] of Object.entries({ ...FEATURE, ...files })) {
    mkdirSync(dirname(join(cwd, "server", name)), { recursive: true });
    writeFileSync(join(cwd, "server", name), text);
  }
  return run(join(ROOT, "node_modules", ".bin", "oxlint"), [], { cwd });
}
