// Holds docs/library.md and docs/recipes.md to the code.
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import { loadConfig, loadRuleSet, parseConfig } from "../../../test/config.ts";
import { DIGEST, FIVE_RULES, object, pod, REGISTRY, workload } from "../../../test/library/objects.ts";
import { verdictOf } from "../../engine/decision.ts";
import type { RawObject } from "../../kube/object.ts";
import { admit, type Write } from "../../offline/admit.ts";
import { proveRuleSet } from "../../ruleset/load.ts";
import { deletionProtection } from "./rules/deletion-protection.ts";
import { LIBRARY_RULES } from "./rules/index.ts";
import { CONTROLS } from "./rules/pod-security.ts";
import { formatImage, parseImage } from "./shared/image.ts";

const read = (path: string) => readFile(new URL(path, import.meta.url), "utf8");

/** Each `##` heading, with its text. The text before the first has the heading "". */
function sectionsOf(page: string): Map<string, string> {
  const parts = ["", ...page.split(/^## (.*)\n/m)];
  return new Map(parts.flatMap((heading, index) => (index % 2 ? [] : [[heading, parts[index + 1] ?? ""] as const])));
}

const rowsOf = (text = "") =>
  (text.match(/^\|.*/gm) ?? []).slice(2).map((row) =>
    row
      .split("|")
      .slice(1, -1)
      .map((cell) => cell.trim()),
  );
const codeIn = (cell = "") => [...cell.matchAll(/`([^`]+)`/g)].map(([, code = ""]) => code);
const blocksOf = (text: string, language: string) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, "gm"))].map(([, code = ""]) => code);

describe("the library's page", async () => {
  const page = sectionsOf(await read("../../../docs/library.md"));
  const rows = [...rowsOf(page.get("Rules")), ...rowsOf(page.get("Mutators"))];

  test("lists every rule", () => {
    expect(rows.flatMap(([name]) => codeIn(name))).toEqual(LIBRARY_RULES.map(({ name }) => name));
  });

  test.for(LIBRARY_RULES)("has the options, defaults and codes of $name", async (rule) => {
    const [, options, codes] = rows.find(([name]) => name === `\`${rule.name}\``) ?? [];
    const shape = rule.options instanceof z.ZodObject ? (rule.options.shape as Record<string, z.ZodType>) : {};
    const defaults = Object.entries(shape).map(([key, schema]) => {
      const { success, data } = schema.safeParse(undefined);
      return success ? { [key]: data } : key;
    });
    expect(codeIn(options).map((option) => parse(option) as unknown)).toEqual(defaults);

    if ("mutate" in rule) return;
    const files = await readdir(new URL("rules", import.meta.url), { recursive: true });
    // The controls of pod-security have a table of their own.
    const parts = files.filter((file) => file.startsWith(`${rule.name}/`) && rule.name !== "pod-security");
    const source = await Promise.all([`${rule.name}.ts`, ...parts].map((file) => read(`rules/${file}`)));
    const inSource = source.join("").match(/(?<=\bcode: ")[a-z-]+/g) ?? [];
    expect(new Set(codeIn(codes))).toEqual(new Set(inSource));
    const ofControls = Object.values(CONTROLS).flatMap((controls) => controls.map(({ code }) => code));
    expect(new Set(rule.codes)).toEqual(new Set(rule.name === "pod-security" ? ofControls : inSource));
  });

  test("lists every control at its level", () => {
    const levelOf = (code: string) => {
      const [low, high] = [CONTROLS.baseline, CONTROLS.restricted].map((all) => all.find((one) => one.code === code));
      return low ? (low === high ? "baseline" : "both") : "restricted";
    };
    const listed = rowsOf(page.get("Pod security")).map(([code, level]) => [codeIn(code)[0], level]);
    expect(Object.fromEntries(listed)).toEqual(
      Object.fromEntries(CONTROLS.restricted.map(({ code }) => [code, levelOf(code)])),
    );
  });

  test("reads images as the rules do", () => {
    const examples = rowsOf(page.get("Images")).map((row) => row.flatMap((cell) => codeIn(cell)));
    expect(examples.map(([written = ""]) => [written, formatImage(parseImage(written))])).toEqual(examples);
    expect(examples).not.toEqual([]);
  });

  test("lists the kinds that can be protected", () => {
    const listed = rowsOf(page.get("Deletion protection")).flatMap(([kinds]) => kinds?.split(", "));
    const matched = deletionProtection.match.map((match) => ("resource" in match ? match.resource : match).kind);
    expect(listed).toEqual([...new Set(matched)]);
  });

  test("opens with the Config that the benchmarks and the outage test use", () => {
    expect(parse(blocksOf(page.get("") ?? "", "yaml")[0] ?? "")).toEqual({ rules: FIVE_RULES });
  });

  test("is right that every rule is off until it is named", async () => {
    const { entries } = await loadRuleSet(parseConfig());
    const running = entries.flatMap(({ rules }) => rules);
    expect(LIBRARY_RULES.filter(({ name }) => running.includes(name))).toEqual([]);
  });

  test("is right that the rules use only the public API", async () => {
    const imports = await Promise.all(LIBRARY_RULES.map(({ name }) => read(`rules/${name}.ts`)));
    expect(new Set(imports.join("").match(/(?<=from ")\.\.\/\.\.\/[^"]+/g))).toEqual(new Set(["../../../api.ts"]));
  });
});

describe("the recipes", async () => {
  const recipes = sectionsOf(await read("../../../docs/recipes.md"));
  recipes.delete("");

  const create = (namespace: string, given: RawObject): Write => ({
    operation: "CREATE",
    user: {},
    object: { ...given, metadata: { ...given.metadata, namespace } },
  });
  const deploy = (namespace: string, ...edits: Parameters<typeof pod>) =>
    create(namespace, workload("Deployment", pod(...edits)));
  const exec = (namespace: string, ...groups: string[]): Write => ({
    ...create(namespace, object("v1", "PodExecOptions")),
    operation: "CONNECT",
    subresource: "exec",
    user: { groups },
  });
  const loadBalancer = object("v1", "Service", { spec: { type: "LoadBalancer" } });
  const agent = [{}, { hostPID: true }, { name: "node-agent" }] as const;
  const dev = object("v1", "Namespace", { metadata: { name: "dev", labels: { env: "dev" } } });

  /** For each recipe, in the page's order, the writes that it refuses and those that it admits. */
  const CASES: [refused: Write[], admitted: Write[]][] = [
    [
      [deploy("shop", ...agent), deploy("monitoring", { securityContext: {} }, ...agent.slice(1))],
      [deploy("shop"), deploy("dev", ...agent), deploy("monitoring", ...agent)],
    ],
    [[deploy("shop", { image: "quay.io/app:1" })], [deploy("shop", { image: "nginx" })]],
    [
      [deploy("shop", { image: "nginx" }), deploy("prod-shop")],
      [deploy("shop"), deploy("prod-shop", { image: `${REGISTRY}/app@${DIGEST}` })],
    ],
    [[deploy("shop")], [deploy("shop", {}, {}, { labels: { team: "shop", "app.kubernetes.io/name": "web" } })]],
    [[deploy("shop", { resources: { requests: { cpu: "0" } } })], [deploy("shop", { resources: undefined })]],
    [
      [
        deploy("shop", { readinessProbe: undefined }),
        create("shop", object("policy/v1", "PodDisruptionBudget", { spec: { selector: {}, maxUnavailable: 0 } })),
      ],
      [deploy("shop")],
    ],
    [[create("shop", loadBalancer)], [create("ingress", loadBalancer)]],
    [[deploy("shop")], [deploy("shop", { securityContext: { readOnlyRootFilesystem: true } })]],
    [[deploy("default")], [deploy("shop")]],
    [[exec("prod-shop")], [exec("shop"), exec("prod-shop", "on-call")]],
  ];

  test("each has its cases", () => expect(recipes.size).toBe(CASES.length));

  test.for([...recipes].map(([title, text], index) => ({ title, text, index })))("$title", async ({ text, index }) => {
    const dir = await mkdtemp(join(tmpdir(), "gatehouse-recipe-"));
    onTestFinished(() => rm(dir, { recursive: true }));
    const [config = "", ...manifests] = blocksOf(text, "yaml");
    await writeFile(join(dir, "config.yaml"), config);
    for (const code of blocksOf(text, "ts")) await writeFile(join(dir, /^\/\/ (.*)/.exec(code)?.[1] ?? ""), code);

    const ruleSet = await loadRuleSet(await loadConfig(join(dir, "config.yaml")));
    await proveRuleSet(ruleSet);
    const state = ruleSet.fixtures.stateOf([dev, ...manifests.map((manifest) => parse(manifest) as RawObject)]);
    const verdicts = (writes: Write[]) =>
      Promise.all(writes.map(async (write) => verdictOf(await admit(ruleSet, write, state))));

    const [refused, admitted] = CASES[index] ?? [[], []];
    expect(await verdicts(refused)).toEqual(refused.map(() => "refused"));
    expect(await verdicts(admitted)).toEqual(admitted.map(() => "admitted"));
  });
});
