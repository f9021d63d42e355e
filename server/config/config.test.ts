import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import { configSchema, loadConfig, parseConfig } from "../../test/config.ts";
import { gatehouse } from "../../test/run.ts";
import { scratchDir } from "../../test/scratch.ts";
import { HOSTNAME_RULES } from "../features/hostnames/rules/index.ts";

function saved(content) {
  const file = join(scratchDir(), "config.yaml");
  writeFileSync(file, content);
  return file;
}

const CLEAN =
  "# Équipe réseau\nplatformNamespaces: [edge]\nexemptNamespaces: [edge]\nrules:\n  domain-name: { mode: off }\n";

test.each([
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["a byte-order mark", `\uFEFF${CLEAN}`],
  ["UTF-16, as PowerShell redirects", Buffer.from(`\uFEFF${CLEAN}`, "utf16le")],
  ["a Latin-1 comment", Buffer.from(CLEAN, "latin1")],
  ["empty documents", `---\n# nothing\n---\n${CLEAN}---\n`],
  ["anchors", CLEAN.replace("[edge]", "&ours [edge]").replace(": [edge]", ": *ours")],
  ["sections that are commented out", `${CLEAN}domains:\n  # unclaimed: Allow\nmodules:\n`],
  ["JSON with tabs", JSON.stringify(parse(CLEAN), undefined, "\t")],
])("a Config saved with %s reads like a clean one", async (_, content) => {
  const rules = { "domain-name": { mode: "off" } };
  const expected = parseConfig({ platformNamespaces: ["edge"], exemptNamespaces: ["edge"], rules });
  expect({ ...(await loadConfig(saved(content))), source: undefined }).toEqual(expected);
});

test.each([
  [
    "kind: Config\nplatformNamespace: []",
    ':2: top level: unknown field "platformNamespace". Did you mean "platformNamespaces"?',
  ],
  ["domains:\n  unclaimd: Allow", ':2: domains: unknown field "unclaimd". Did you mean "unclaimed"?'],
  ["domains:\n  unclaimed: allow", ':2: domains.unclaimed: "allow" is not one of Deny, Allow. Did you mean "Allow"?'],
  [
    "rules:\n  a:\n    mode: warning",
    ':3: rules.a.mode: "warning" is not one of enforce, warn, audit, off. Did you mean "warn"?',
  ],
  ["audit: { interval: soon }", ":1: audit.interval: expected a duration such as 90s"],
  ["audit: { interval: 600 }", ":1: audit.interval: expected a duration such as 90s"],
  ["exemptNamespaces:\n- a\n- gatehouse-probe", ":3: exemptNamespaces[1]: gatehouse-probe cannot be exempt"],
  ["clusterName: a\nclusterName: b", ":2: Map keys must be unique"],
  ["clusterName: a\n---\nclusterName: b", ":3: this is a second document"],
])("%j is refused with its line and a remedy", async (content, message) => {
  const file = saved(content);
  await expect(loadConfig(file)).rejects.toThrow(`${file}${message}`);
});

test("durations become milliseconds, and modules are found beside the Config", async () => {
  const file = saved("audit: { interval: 1h30m }\nmodules: [rules/a.ts]");
  const modules = [join(dirname(file), "rules/a.ts")];
  expect(await loadConfig(file)).toMatchObject({ audit: { interval: 5_400_000 }, modules });
});

test.each([["serve"], ["controller"], ["audit"], ["adopt"], ["check", "-"]])(
  "%s exits 2 on a wrong Config, before it does anything else",
  async (...command) => {
    const { code, stderr } = await gatehouse(...command, "--config", saved("clustername: a"));
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('Did you mean "clusterName"?') });
  },
);

test.each(["", " \n", "# rules:\n", "---\n", "---\n# Source: a\n---\n", "\uFEFF"])(
  "%j, as a failed render leaves, is no Config",
  async (content) => {
    await expect(loadConfig(saved(content))).rejects.toThrow("the Config is empty");
  },
);

test.each(["const a=[];export default a", "/* A rule. */ export{a as default}", "exports.default = [];"])(
  "a folder's script is a module however it writes its default export: %s",
  async (source) => {
    const file = saved("modules: [.]");
    const module = join(dirname(file), "rule.js");
    writeFileSync(module, source);
    writeFileSync(join(dirname(file), "helper.js"), "// It has no export default.\nexport const a = 1;");
    expect((await loadConfig(file)).modules).toEqual([module]);
  },
);

const MANUAL = readFileSync(new URL("../../docs/config.md", import.meta.url), "utf8");
const rows = [...MANUAL.matchAll(/^\| `([\w.-]+)` +\| (?:`(.*?)`|none) +\|/gm)];

function fieldsIn({ properties = {} }, prefix = "") {
  return Object.entries(properties).flatMap(([key, field]) =>
    field.properties ? fieldsIn(field, `${prefix}${key}.`) : `${prefix}${key}`,
  );
}

test("docs/config.md lists every field and every built-in rule's options, and no others", () => {
  const shapeOf = (schema) => z.toJSONSchema(schema, { unrepresentable: "any" });
  const ofRules = HOSTNAME_RULES.flatMap(({ name, options }) => [
    `rules.${name}.mode`,
    ...(options ? fieldsIn(shapeOf(options), `rules.${name}.`) : []),
  ]);
  expect(new Set(rows.map(([, field]) => field))).toEqual(new Set([...fieldsIn(shapeOf(configSchema)), ...ofRules]));
});

test("docs/config.md gives the real defaults", () => {
  for (const [, field, fallback] of rows.filter(([, name]) => !name.startsWith("rules."))) {
    const given = fallback && field.split(".").reduceRight((value, key) => ({ [key]: value }), parse(fallback));
    const valueIn = (config) => field.split(".").reduce((parent, key) => parent?.[key], config);
    expect(given && valueIn(parseConfig(given)), field).toEqual(valueIn(parseConfig()));
  }
});
