// Both installers give a library rule the rights that the code says it needs, and no others.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import type { Rights } from "../server/ruleset/rights.ts";
import { HELM } from "../test/helm/helm.ts";
import { renderChart, renderOverlay, ROOT } from "../test/helm/render.ts";
import { configWith, LIBRARY, rightsFor } from "../test/helm/rights.ts";

const REMEDY = "Run npx jiti hack/library-rights.ts";
const read = (file: string) => readFileSync(join(ROOT, file), "utf8");

/** One line for each thing that one account may do. */
function permissions(rules, accounts: string[], namespace = "everywhere"): string[] {
  return rules.flatMap(({ apiGroups, resources, verbs }) =>
    [accounts, verbs, apiGroups, resources].reduce(
      (lines, words) => lines.flatMap((line) => words.map((word) => `${line} ${word}`)),
      [namespace],
    ),
  );
}

function needed({ lookups, audits, probes, clusterProbes }: Rights) {
  const [webhook, controller, gate] = ["webhook", "controller", "gate"].map(
    (name) => `gatehouse-system/gatehouse-${name}`,
  );
  return new Set([
    ...permissions(lookups, [webhook]),
    ...permissions(audits, [controller]),
    ...permissions(probes, [controller, gate], "gatehouse-probe"),
    ...permissions(clusterProbes, [controller, gate]),
  ]);
}

/** What the roles for rules grant. Those of every installation have other names. */
function granted(objects) {
  const bindings = objects.filter(({ roleRef }) => /^gatehouse-(rules|library)-/.test(roleRef?.name));
  return new Set(
    bindings.flatMap(({ metadata, roleRef, subjects }) => {
      const role = objects.find(({ kind, metadata }) => kind === roleRef.kind && metadata.name === roleRef.name);
      const accounts = subjects.map(({ namespace, name }) => `${namespace}/${name}`);
      return permissions(role.rules, accounts, metadata.namespace);
    }),
  );
}

const rows = [...read("docs/install.md").matchAll(/^\| `rights\/([\w-]+)` \| (.+?) \|/gm)];
const componentOf = (rule: string) => rows.find(([, , rules]) => rules.includes(`\`${rule}\``))?.[1];
const components = readdirSync(join(ROOT, "overlays/components/rights"));
const EVERY_RULE = { rules: Object.assign({}, ...LIBRARY.map((rule) => configWith(rule).rules)) };

test.for(LIBRARY)("the manual names the component that has exactly the rights of %s", async (rule) => {
  const manifests = read(`overlays/components/rights/${componentOf(rule)}/rbac.yaml`);
  const objects = parseAllDocuments(manifests).map((document) => document.toJS());
  expect(granted(objects), REMEDY).toEqual(needed(await rightsFor(configWith(rule))));
});

test("the components go together", async () => {
  expect(new Set(LIBRARY.map(componentOf))).toEqual(new Set(components));
  const objects = await renderOverlay(components.map((name) => `rights/${name}`));
  expect(granted(objects)).toEqual(needed(await rightsFor(EVERY_RULE)));
});

describe.skipIf(!HELM)("the chart derives its rights from", () => {
  const where = { namespaces: ["shop"] };
  const OFF = { rules: { "service-types": { mode: "off" } } };

  test.concurrent.for([
    ...LIBRARY.map(configWith),
    EVERY_RULE,
    {},
    OFF,
    { rules: { "service-types": {}, "rbac-limits": { mode: "audit" } } },
    { ...OFF, overrides: [{ rules: ["serv*"], where, mode: "warn" }] },
    { ...OFF, overrides: [{ rules: ["service-types/external-ips"], mode: "enforce" }] },
    { rules: { "service-types": {} }, overrides: [{ rules: ["service-types/type"], mode: "off" }] },
    { ...OFF, overrides: [{ rules: ["service-types"], where, onError: "admit" }] },
    { overrides: [{ rules: ["service-types", "*"], where, mode: "enforce" }] },
    { rules: { "service-types": {} }, overrides: [{ rules: ["*"], where, mode: "off" }] },
    { rules: { "service-types": {} }, overrides: [{ rules: ["*"], mode: "off" }] },
  ])("%j", async (config, { expect }) => {
    expect(granted(await renderChart({ config })), REMEDY).toEqual(needed(await rightsFor(config)));
  });

  test("nothing but the values, when it is told to", async () => {
    expect(granted(await renderChart({ config: EVERY_RULE, rights: { library: false } }))).toEqual(new Set());
  });
});
