import { spawnSync } from "node:child_process";
import { readFileSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { STRICT_HOSTNAMES_FILE } from "../../test/hostnames/strict.ts";
import { gatehouseInProcess } from "../../test/in-process.ts";
import { folderOf, scratchDir } from "../../test/scratch.ts";
import { CLI } from "../dev/supervisor/processes.ts";

const example = (name) => readFileSync(new URL(`../../examples/${name}.yaml`, import.meta.url), "utf8");
const ingress = (host) => `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: web }
spec:
  rules:
    - host: ${host}
`;
const DOMAIN = "apiVersion: gatehouse.dev/v1alpha1\nkind: Domain\nmetadata: { name: shop.example.com }\n";

/** Unclaimed hostnames are refused, unless the arguments name another Config. */
const CHECK = ["check", "--config", STRICT_HOSTNAMES_FILE];
const check = (cwd, args, input = "") => gatehouseInProcess([...CHECK, ...args], { cwd, input });
/** For real pipes, each exit status, and workers. */
const checkInChild = (cwd, args, input = "") =>
  spawnSync(process.execPath, [CLI, ...CHECK, ...args], { cwd, input, encoding: "utf8" });

test("a folder is read whole, its Domains count wherever they stand, and other YAML is left alone", () => {
  const dir = folderOf({
    "a/ingress.yml": ingress("www.shop.example.com"),
    "z/domain.YAML": DOMAIN,
    "values.yaml": "replicas: 2",
    "kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization",
    ".git/hidden.yaml": ingress("other.example.com"),
  });
  symlinkSync(dir, join(dir, "a/loop"));
  expect(checkInChild(dir, [".", "z"])).toMatchObject({ status: 0, stdout: "Passed: 2 objects.\n" });
});

test("standard input is checked in the given namespace, and a refusal has the field's line", () => {
  const { status, stdout } = checkInChild(
    scratchDir(),
    ["-", "-n", "team-b"],
    `${ingress("shop.example.com")}---\n${example("shop")}`,
  );
  expect(status).toBe(1);
  expect(stdout).toMatch(
    /^<stdin>:6: error: Ingress team-b\/web: spec.rules\[0\].host = "shop.example.com": .*taken\]\n/,
  );
});

test("a broken document and a misspelt kind fail the check, and the rest is still checked", async () => {
  const documents = ["kind: [", ingress("a.example.com"), ingress("b.example.com").replace("Ingress", "ingress")];
  const { status, stdout } = await check(folderOf({ "a.yaml": documents.join("\n---\n") }), ["a.yaml", "-o", "json"]);
  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    passed: false,
    results: [{ file: "a.yaml", line: 3, verdict: "refused", violations: [{ line: 8, code: "unclaimed" }] }, {}],
    errors: [{ line: 2 }, { line: 12, message: "there is no kind ingress. Write Ingress." }],
  });
});

test("a version that only an API server could convert is undecided, not passed", async () => {
  const { status, stdout } = await check(scratchDir(), ["-"], ingress("a.example.com").replace("/v1", "/v1beta1"));
  expect({ status, stdout }).toEqual({ status: 1, stdout: expect.stringContaining("only an API server can convert") });
});

test("a rule in warn mode is reported and passes", async () => {
  const dir = folderOf({
    "config.yaml": "domains: { unclaimed: Deny }\nrules: { hostname-ownership: { mode: warn } }",
  });
  const { status, stdout } = await check(dir, ["-", "--config", "config.yaml"], ingress("a.example.com"));
  expect({ status, stdout }).toEqual({ status: 0, stdout: expect.stringMatching(/^<stdin>:6: warning: /) });
});

const EMPTY_INPUTS = {
  "good.yaml": DOMAIN,
  "folder/notes.txt": "",
  "empty.yaml": "",
  "comments.yaml": "# later\n---",
  "list.json": '{"apiVersion": "v1", "kind": "List", "items": []}',
};

test.each([
  [["good.yaml", "folder"], "folder holds no manifests"],
  [["empty.yaml", "good.yaml"], "empty.yaml is empty"],
  [[".", "comments.yaml"], "comments.yaml is empty"],
  [["-", "good.yaml"], "standard input is empty"],
  [["-", "--old", "good.yaml"], "standard input is empty"],
  [["good.yaml", "--old", "-"], "standard input is empty"],
  [["good.yaml", "--old", "folder"], "folder holds no manifests"],
  [["list.json"], "list.json holds no manifests"],
])("what a failed render leaves is an error: %j", async (args, message) => {
  expect(await check(folderOf(EMPTY_INPUTS), args)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});

test("an empty List, as kubectl prints, means nothing on purpose, and an empty file in a folder is named", async () => {
  expect(await check(folderOf(EMPTY_INPUTS), [".", "list.json", "--old", "list.json"])).toMatchObject({
    status: 0,
    stdout: "Passed: 1 object.\n",
    stderr: "empty.yaml: warning: this file is empty\n",
  });
});

test.each(["text", "json", "junit", "github"])(
  "no file name or value is a command to a CI runner in %s",
  async (format) => {
    const hostile = `${ingress("a.example.com").replace("web", String.raw`"##[error]\u202e\x9b"`)}    - host: b.example.com`;
    const dir = folderOf({ "::warning::z.yaml": hostile, "config.yaml": "domains: { unclaimed: Deny }" });
    const { stdout } = await check(dir, [".", "--config", "config.yaml", "-o", format]);
    expect(stdout).toContain("z.yaml");
    expect(stdout).not.toMatch(/^\s*::warning::|##\[|[\u202e\x9b]/m);
  },
);

test.each(["a\n::warning::b", "--a\n::warning::b"])("nor is the argument %j, in an error", (argument) => {
  expect(checkInChild(scratchDir(), [argument]).stderr).toMatch(/^\\u\{3a\}:warning::b/m);
});

test.each([
  ["a path that is not there", "missing", "cannot read missing"],
  ["a file past the limit", "huge.yaml", "huge.yaml is over 16 MiB"],
])("%s is an error, even beside a good file", async (_, path, message) => {
  const dir = folderOf({ "good.yaml": DOMAIN, "huge.yaml": "" });
  truncateSync(join(dir, "huge.yaml"), 2 ** 30);
  expect(await check(dir, ["good.yaml", path])).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test("a host that a later merge puts in place of one's own is refused, at the merge's line", async () => {
  const merged = `${ingress("shop.example.com")}      <<: { host: bank.example.com }\n---\n${DOMAIN}`;
  const { status, stdout } = await check(scratchDir(), ["-"], merged);
  expect({ status, stdout }).toEqual({ status: 1, stdout: expect.stringMatching(/^<stdin>:7: .*"bank.example.com"/) });
});

test("users' text stays text in GitHub annotations, JUnit and the terminal", async () => {
  const hostile = ingress("a.example.com").replace("name: web", String.raw`name: "<b>%0A\n::stop-commands::\e[2J"`);
  const dir = folderOf({ "a,b.yaml": hostile });
  const title = String.raw`%0A\u{a}::stop-commands::\u{1b}[2J`;
  expect((await check(dir, ["."])).stdout).toContain(`<b>${title}: `);
  expect((await check(dir, [".", "-o", "github"])).stdout).toContain(
    `::error file=a%2Cb.yaml,line=6,title=Gatehouse::Ingress default/<b>${title.replace("%", "%25")}: `,
  );
  const junit = (await check(dir, [".", "-o", "junit"])).stdout;
  expect(junit).toContain('tests="1" failures="1" errors="0"');
  expect(junit).toContain(`name="Ingress default/&#60;b&#62;${title}"><failure message="a,b.yaml:6: `);
});

test("a rule that ignores its probe is an error, as no replica would turn ready with it", () => {
  const dir = folderOf({
    "config.yaml": "modules: [idle.ts]",
    "idle.ts": `import { defineRule, kinds } from "gatehouse";
      const probe = { object: { apiVersion: "v1", kind: "Secret" } };
      export default defineRule({ name: "idle", match: [kinds.Secret], probe, validate: () => [] });`,
  });
  const { status, stderr } = checkInChild(dir, ["-", "--config", "config.yaml"], DOMAIN);
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringMatching(/"idle".*probe/) });
});

test("--old may be all that there is, and cannot share standard input", async () => {
  const dir = folderOf({ "old/domain.yaml": DOMAIN, "new/notes.txt": "" });
  expect(await check(dir, ["new", "--old", "old"])).toMatchObject({
    status: 0,
    stdout: "Passed: 1 object, 1 to delete.\n",
  });
  expect(await check(dir, ["-", "--old", "-"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("cannot be both"),
  });
});

test("a change that mends an unreadable document passes, with a warning about the old one", async () => {
  const { status, stderr } = await check(folderOf({ "old.yaml": "kind: [" }), ["-", "--old", "old.yaml"], DOMAIN);
  expect({ status, stderr }).toEqual({ status: 0, stderr: expect.stringMatching(/^old.yaml:\d: warning: /) });
});

test("a Namespace whose labels an override needs is asked for, unless it is in the input", async () => {
  const where = "{ namespaceLabels: { matchLabels: { env: production } } }";
  const dir = folderOf({
    "config.yaml": `overrides: [{ rules: [hostname-required], where: ${where}, mode: enforce }]`,
  });
  const namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata: { name: known }\n---\n";
  const input = ingress("a.example.com") + namespace + ingress("b.example.com").replace("web", "web, namespace: known");
  expect((await check(dir, ["-", "--config", "config.yaml"], input)).stderr).toMatch(
    /^warning: .* no labels: default\. Add/,
  );
});
