import { expect, test } from "vitest";
import { parse } from "yaml";
import { hostnames } from "../features/hostnames/feature.ts";
import { parseManifests } from "./parse.ts";

const read = (content) => parseManifests(Buffer.from(content), "f.yaml", hostnames.crds);
const objectsIn = (content) => read(content).manifests.map(({ object }) => object);

const CLEAN = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: menu\ndata:\n  a: café\n  b: café\n";
const OBJECT = parse(CLEAN);
const JSON_TEXT = JSON.stringify(OBJECT, undefined, "\t");

test.each([
  ["CRLF", CLEAN.replaceAll("\n", "\r\n"), 1],
  ["a byte-order mark", `\uFEFF${CLEAN}`, 1],
  ["UTF-16, as PowerShell redirects", Buffer.from(`\uFEFF${CLEAN}`, "utf16le"), 1],
  ["UTF-16 with the high byte first", Buffer.from(`\uFEFF${CLEAN}`, "utf16le").swap16(), 1],
  ["comments and empty documents", `# é\n---\n---\n# none\n---\n${CLEAN}...\n---\n`, 1],
  ["an anchor", CLEAN.replace("a: café", "a: &it café").replace("b: café", "b: *it"), 1],
  ["a merge key", CLEAN.replace("a: café", "<<: { a: café, b: overridden }"), 1],
  ["fields with no value", CLEAN.replace("name: menu", "name: menu\n  labels:\n  creationTimestamp: null"), 1],
  ["two files with marks, joined", `\uFEFF${CLEAN}---\n\uFEFF${CLEAN}`, 2],
  ["JSON with tabs", JSON_TEXT, 1],
  ["JSON objects one after another, as jq prints them", `${JSON_TEXT}\n${JSON_TEXT}\n`, 2],
  ["a List in a List", JSON.stringify({ kind: "List", items: [OBJECT, { kind: "List", items: [OBJECT] }] }), 2],
  [
    "a typed list",
    JSON.stringify({ apiVersion: "v1", kind: "ConfigMapList", items: [{ ...OBJECT, kind: undefined }] }),
    1,
  ],
])("a manifest saved with %s reads like a clean one", (_, content, count) => {
  expect(read(content).broken).toEqual([]);
  expect(objectsIn(content)).toEqual(Array(count).fill(OBJECT));
});

test("plain scalars read as kubectl reads them", () => {
  const [{ spec }] = objectsIn(`${CLEAN}spec: [yes, Off, "no", 0644, 0x10, 1e3, 2024-01-02, 12:30, ., 1.2.3]`);
  expect(spec).toEqual([true, false, "no", 420, 16, 1000, "2024-01-02", "12:30", ".", "1.2.3"]);
});

test.each([
  ["a merge after a key wins", "  port: 80\n  <<: { port: 443 }", { port: 443 }],
  ["the first map of a merge wins", "  <<: [{ port: 80 }, { port: 443, tls: on }]", { port: 80, tls: true }],
  ["a quoted << is an ordinary key", '  "<<": { port: 80 }', { "<<": { port: 80 } }],
  ["quoted text may go on at its key's depth", '  motto: "eat\n  well"', { motto: "eat well" }],
  ["brackets may go on at any depth", "  days: [\n  mon,\ntue\n  ]", { days: ["mon", "tue"] }],
  ["a comment may touch a quote or a bracket", "  a: 'b'# c\n  d: [e]# f", { a: "b", d: ["e"] }],
  ["numbers have YAML 1.1's spellings", "  - 1_000\n  - 0b11\n  - -0x1F\n  - +017\n  - 089", [1000, 3, -31, 15, 89]],
  ["an empty item ends with its list", "- args:\n  -\n- name: b", [{ args: [null] }, { name: "b" }]],
  ["dashes in a text are text", "  text: |\n    a\n      -\n    - b", { text: "a\n  -\n- b\n" }],
  ["a dash in brackets is text", "  [-f, -]", ["-f", "-"]],
  ["a key may be marked with ?", "  ? a\n  : b\n  ? c", { a: "b" }],
  ["a list may stand at its key's depth, after an anchor", "  a: &l\n  - x\n  b: *l", { a: ["x"], b: ["x"] }],
  ["a dash may be in brackets any number of times", `  [${"-,".repeat(200)}]`, Array(200).fill("-")],
  ["an alias has its anchor's tag", "  [!!str &n 1, *n]", ["1", "1"]],
  ["keys are read as values are", "  on: a\n  0x10: b", { true: "a", 16: "b" }],
])("as in kubectl, %s", (_, spec, expected) => {
  expect(objectsIn(`${CLEAN}spec:\n${spec}\n`)).toEqual([{ ...OBJECT, spec: expected }]);
});

test("a repeated key keeps its last value, with a warning on the item that has it", () => {
  const item = (data) => `- { apiVersion: v1, kind: ConfigMap, data: { ${data} } }\n`;
  const { manifests } = read(`kind: List\nitems:\n${item("a: x")}${item("a: x, a: z")}${item("b: x")}`);
  expect(manifests.map(({ object, warnings }) => [object.data, warnings])).toEqual([
    [{ a: "x" }, undefined],
    [{ a: "z" }, [expect.stringContaining('line 4 repeats the key "a"')]],
    [{ b: "x" }, undefined],
  ]);
});

test("what follows the end of a document is ignored, with a warning", () => {
  expect(read(`${CLEAN}...\n${CLEAN}`).manifests).toMatchObject([
    { object: OBJECT, warnings: [expect.stringContaining("line 8 ends the document")] },
  ]);
});

test.each([
  ["comments", "f.yaml", "# Nothing is enabled.\n---\n"],
  ["a List with no items", "f.yaml", "apiVersion: v1\nkind: List\nitems: []\n"],
  ["a typed list whose items are null", "f.json", '{"apiVersion": "v1", "kind": "PodList", "items": null}'],
  ["a kustomization", "f.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"],
  ["a kustomization with no type", "crds/kustomization.yaml", "resources: [a.yaml]\n"],
])("a file of %s has no objects and no errors", (_, file, content) => {
  expect(parseManifests(Buffer.from(content), file)).toEqual({ manifests: [], broken: [] });
});

test("`__proto__` is an ordinary key, and an anchor may be used hundreds of times", () => {
  const [{ data, spec }] = objectsIn(`${CLEAN}  __proto__: &x a\nspec: [${Array(500).fill("*x").join()}]`);
  expect(Object.keys(data)).toEqual(["a", "b", "__proto__"]);
  expect(spec).toHaveLength(500);
});

const tenfold = Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(10).fill(`*a${n}`).join()}]`);

test.each([
  ["a tab", "kind: A\nspec:\n\tx: 1", 3, "Tabs are not allowed"],
  ["an open quote", 'kind: "A', 1, "Missing closing"],
  ["an open bracket", "kind: A\nspec: [1, 2", 3, "]"],
  ["a template that was not rendered", "kind: A\nspec: {{ .Values.spec }}", 2, "render the file first"],
  ["a key that is out of line", "kind: A\n spec: 1", 2, "Line it up"],
  ["a no-break space after a colon", "kind: A\nspec:\u00A01\nstatus: 1", 3, "a no-break space"],
  ["a Markdown fence", "```yaml\nkind: A\n```", 1, "text that is not YAML"],
  ["a merge of text", "kind: A\n<<: text", 2, "Only maps can be merged"],
  ["a number that JSON lacks", "kind: A\nspec: .inf", 2, "Put it in quotes"],
  ["no apiVersion", "kind: A", 1, "apiVersion is missing"],
  ["no kind", "apiVersion: v1\nmetadata: {}", 1, "kind is missing"],
  ["a label that is a number", "apiVersion: v1\nkind: A\nmetadata:\n  labels:\n    v: 1.0", 5, "put it in quotes"],
  [
    "a Domain shared with text",
    "apiVersion: gatehouse.dev/v1alpha1\nkind: Domain\nspec:\n  sharedWith: b",
    4,
    "a list",
  ],
  ["a bare list", "- kind: A", 1, "bare list"],
  ["a Windows path in double quotes", 'kind: A\nspec: "C:\\data"', 2, "Double the backslash"],
  ["a control character", "kind: A\nspec: a\u0000", 2, "Control characters"],
  ["text after |", "kind: A\nspec: | a", 2, "Start it on the next line"],
  ["brackets nested without end", `kind: A\nspec: ${"[".repeat(100_000)}`, 2, "nested more than"],
  ["lists nested without end", "- ".repeat(100_000), 1, "nested more than"],
  ["a value of millions of words", `kind: A\nspec: ${"a ".repeat(7_000_000)}a`, 0, "Shorten it"],
  ["an alias to nothing", "kind: *a", 1, "Unresolved alias"],
  ["an alias to itself", "&a { kind: *a }", 1, "circular"],
  ["aliases that expand without end", ["a0: &a0 [x]", ...tenfold].join("\n"), 1, "alias count"],
])("a document with %s is named by line, and the others are still read", (_, document, line, message) => {
  const { manifests, broken } = read(`${CLEAN}---\n${document}\n---\n${CLEAN}`);
  expect(broken).toMatchObject([{ file: "f.yaml", line: 8 + line, message: expect.stringContaining(message) }]);
  expect(manifests.map(({ object }) => object)).toEqual([OBJECT, OBJECT]);
});
