// Groups the rules by phase and resource, and lays each group out in entries.
import type { Config } from "../config/schema.ts";
import type { ActiveRule } from "../engine/active-rule.ts";
import { inOrder } from "../engine/mutators.ts";
import { makeSkips } from "../entries/compiled-skips.ts";
import { layOut, type AdmissionPath } from "../entries/layout.ts";
import { targetOf } from "../entries/paths.ts";
import { layOutTenants, tenantTarget } from "../entries/tenants.ts";
import { kindsCreatedBy } from "../rules/workloads.ts";
import { groupBy } from "../support/collections.ts";

/** One phase of one resource. */
export interface Target {
  /** In the order in which they run. */
  rules: readonly ActiveRule[];
  paths: readonly AdmissionPath[];
  /** The rules as they were activated. While they stay the same, the next rule set keeps this target. */
  inputs: readonly ActiveRule[];
}

/** It keeps each target of `previous` whose rules are the same, and takes a step for each other. */
export function* layOutTargets(active: readonly ActiveRule[], config: Config, previous?: ReadonlyMap<string, Target>) {
  const registered = active.filter(({ onlyInAudits }) => !onlyInAudits);
  const byTarget = groupBy(registered, (rule) => (rule.tenant ? tenantTarget(rule.phase) : targetOf(rule)));
  yield;
  const podMutators = inRunningOrder(byTarget.get("/mutate/pods") ?? []).filter(
    ({ operations, variants }) => operations.includes("CREATE") && variants.some(({ mode }) => mode === "enforce"),
  );
  const judged = new Set(
    active.filter(({ templatePath }) => templatePath).map(({ name, resource }) => `${name} ${resource.kind}`),
  );
  const withItsPods = (rule: ActiveRule): ActiveRule => {
    const alsoJudges = kindsCreatedBy(rule.resource.kind).filter((kind) => judged.has(`${rule.name} ${kind}`));
    return { ...rule, podMutators, alsoJudges };
  };

  const targets = new Map<string, Target>();
  for (const [target, given] of byTarget) {
    const inputs = given.some(judgesTemplates) ? [...given, ...podMutators] : given;
    const kept = previous?.get(target);
    if (kept?.inputs.length === inputs.length && kept.inputs.every((rule, index) => rule === inputs[index])) {
      targets.set(target, kept);
      continue;
    }
    yield;
    yield* makeSkips(given);
    const rules = inRunningOrder(given).map((rule) => (judgesTemplates(rule) ? withItsPods(rule) : rule));
    targets.set(target, { rules, paths: (rules[0]?.tenant ? layOutTenants : layOut)(rules, config), inputs });
  }

  yield;
  const all = [...targets.values()];
  const paths = all.flatMap((target) => target.paths).toSorted((a, b) => (a.entry.path < b.entry.path ? -1 : 1));
  return {
    targets,
    rules: [...all.flatMap((target) => target.rules), ...active.filter(({ onlyInAudits }) => onlyInAudits)],
    paths: new Map(paths.map((path) => [path.entry.path, path])),
    entries: paths.map(({ entry }) => entry),
  };
}

const judgesTemplates = ({ phase, templatePath = [] }: ActiveRule) => phase === "validate" && templatePath.length > 0;

function inRunningOrder(rules: readonly ActiveRule[]): readonly ActiveRule[] {
  if (rules[0]?.phase !== "mutate") return rules;
  return [...inOrder(rules.filter(({ once }) => !once)), ...rules.filter(({ once }) => once)];
}
