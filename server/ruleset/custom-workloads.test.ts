import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { find, renderChart } from "../../test/helm/render.ts";
import { configWith, LIBRARY, rightsFor } from "../../test/helm/rights.ts";
import { mixedPods, OTHER_EDITS, SECURITY_EDITS } from "../../test/library/generate.ts";
import { gatehouse } from "../../test/run.ts";
import { scratchDir } from "../../test/scratch.ts";
import { meets } from "../engine/match-conditions.ts";
import { admit } from "../offline/admit.ts";
import { definePodRule } from "../rules/pod-rule.ts";
import { buildRuleSet } from "./rule-set.ts";

const TRAINING = { apiVersion: "ml.example.com/v1", kind: "Study", template: "spec.trial.pod", like: "Job" };
const KRUISE = { apiVersion: "apps.kruise.io/v1beta1", kind: "StatefulSet" };

test.for([
  [{ ...KRUISE, apiVersion: "apps/v1" }, "expected a CRD's GROUP/VERSION"],
  [{ ...KRUISE, apiVersion: "coordination.k8s.io/v1" }, "not one of Kubernetes' own"],
  [{ ...KRUISE, template: "spec.jobs[0].template" }, "goes through no list"],
  [{ ...TRAINING, apiVersion: "ml.example.com/v2" }, "listed twice"],
])("the workload %j is refused", ([workload, text]) => {
  expect(() => parseConfig({ workloads: [TRAINING, workload] })).toThrow(text);
});

test("check judges a template by the rules of the kind that it is like, and by a classic policy's autogen", async () => {
  const dir = scratchDir();
  const write = (name, value) => (writeFileSync(join(dir, name), JSON.stringify(value)), join(dir, name));
  const template = { spec: { containers: [{ name: "app", image: "nginx" }] } };
  const metadata = { name: "one" };
  const validate = {
    failureAction: "Enforce",
    message: "Label it.",
    pattern: { metadata: { labels: { team: "?*" } } },
  };
  const rules = [{ name: "team", match: { any: [{ resources: { kinds: ["Pod"] } }] }, validate }];
  const { stdout } = await gatehouse(
    "check",
    "--output=json",
    `--config=${write("config.yaml", { rules: { "pinned-images": {}, "required-probes": {} }, workloads: [TRAINING, KRUISE] })}`,
    `--policies=${write("policy.yaml", { apiVersion: "kyverno.io/v1", kind: "ClusterPolicy", metadata, spec: { rules } })}`,
    write("study.yaml", {
      apiVersion: TRAINING.apiVersion,
      kind: "Study",
      metadata,
      spec: { trial: { pod: template } },
    }),
    write("set.yaml", { ...KRUISE, metadata, spec: { template } }),
  );
  const found = JSON.parse(stdout).results.map(({ kind, violations, warnings }) => [
    kind,
    [...violations.map(({ rule, field }) => `${rule} ${field}`.trim()), ...warnings],
  ]);
  expect(Object.fromEntries(found)).toEqual({
    Study: ["pinned-images spec.trial.pod.spec.containers[0].image", "one:ClusterPolicy:autogen-team"],
    StatefulSet: [
      "pinned-images spec.template.spec.containers[0].image",
      expect.stringMatching(/^required-probes spec.template/),
      "one:ClusterPolicy:autogen-team",
    ],
  });
});

test("a module's skipIf, which may rely on a default, is not asked of a custom template", () => {
  const rule = definePodRule({
    name: "pulls",
    skipIf: 'object.spec.containers.all(c, c.imagePullPolicy == "Always")',
    validate: () => [],
    probe: { object: {} },
  });
  const { entries } = buildRuleSet([], parseConfig({ workloads: [TRAINING] }), { rules: [rule] });
  const asks = (plural) =>
    JSON.stringify(entries.find(({ path }) => path.includes(plural)).webhook).includes("imagePullPolicy");
  expect([asks("/jobs"), asks("studies")]).toEqual([true, false]);
});

test("the chart lets the controller audit the workloads, as a bundle does", async () => {
  const config = { rules: { "pinned-images": {} }, workloads: [TRAINING, KRUISE] };
  const isCustom = ({ apiGroups }) => apiGroups[0].includes(".");
  const { audits, probes } = await rightsFor(config);
  const { rules } = find(await renderChart({ config }), "ClusterRole", "gatehouse-rules-audit");
  expect(new Set(rules.filter(isCustom))).toEqual(new Set(audits.filter(isCustom)));
  expect([audits.filter(isCustom).length, probes.filter(isCustom).length]).toEqual([2, 0]);
});

test("with no defaults to rely on, no library rule's skip fails or hides a violation", async () => {
  const bare = { spec: { containers: [{ name: "app", image: "registry.example.com/app:1" }] } };
  const generated = mixedPods(Number(process.env["LIBRARY_PODS"] ?? 40), 27, [...SECURITY_EDITS, ...OTHER_EDITS]);
  const templates = [bare, { ...bare, metadata: {} }, ...generated.map(({ metadata, spec }) => ({ metadata, spec }))];
  let skipped = 0;
  for (const name of LIBRARY) {
    const rules = { "pinned-images": {}, ...configWith(name).rules };
    const ruleSet = await loadRuleSet(parseConfig({ rules, workloads: [KRUISE] }));
    const { matchConditions } = ruleSet.entries.find(({ path }) => path.includes("kruise")).webhook;
    for (const template of ruleSet.rules.some((rule) => rule.name === name && rule.templatePath) ? templates : []) {
      const object = { ...KRUISE, metadata: { namespace: "default", name: "one" }, spec: { template } };
      const write = { operation: "CREATE", object, user: {} };
      if (meets(matchConditions, { ...write, namespace: "default", dryRun: false })) continue;
      skipped++;
      expect(await admit(ruleSet, write, ruleSet.fixtures.stateOf([])), name).toMatchObject({
        violations: [],
        failures: [],
      });
    }
  }
  expect(skipped).toBeGreaterThan(50);
});
