// No PodDisruptionBudget blocks a node's drain at every number of replicas. One that does at today's gets a warning.
import { defineRule, kinds, selects, type k8s, type RuleContext } from "../../../api.ts";
import { anyOf, present, valueAt } from "../shared/cel.ts";

const NEVER = { message: "This budget never lets a Pod go, so its nodes cannot be drained." };
const IN_ITS_PLACE = 'Write "maxUnavailable: 1" in its place.';

export const drainableBudgets = defineRule({
  name: "drainable-budgets",
  severity: "medium",
  category: "Workloads",
  optIn: true,
  codes: ["max-unavailable", "min-available", "no-bound"],
  match: [kinds.PodDisruptionBudget],
  liveLookups: [kinds.Deployment, kinds.StatefulSet],

  async validate({ spec }, context) {
    // With no selector it covers no Pod. An empty one covers them all.
    if (!spec?.selector) return [];
    const { maxUnavailable, minAvailable, selector } = spec;
    if (isZero(maxUnavailable)) {
      const remedy = 'Write "maxUnavailable: 1".';
      return [{ ...NEVER, code: "max-unavailable", field: "spec.maxUnavailable", value: maxUnavailable, remedy }];
    }
    if (/^0*100%$/.test(`${minAvailable}`)) {
      const field = "spec.minAvailable";
      return [{ ...NEVER, code: "min-available", field, value: minAvailable, remedy: IN_ITS_PLACE }];
    }
    // The disruption controller then expects no Pods, and allows no disruption.
    if ((maxUnavailable ?? minAvailable ?? undefined) === undefined) {
      return [{ ...NEVER, code: "no-bound", field: "spec", remedy: 'Add "maxUnavailable: 1".' }];
    }
    if (minAvailable && !isZero(minAvailable)) {
      // A replica that cannot read the workloads must not fail a write for the sake of a warning.
      const risk = riskOf(minAvailable, await replicasUnder(selector, context).catch(() => undefined));
      if (risk) context.warn(`spec.minAvailable: ${risk} ${IN_ITS_PLACE} [drainable-budgets/min-available]`);
    }
    return [];
  },

  skipIf: anyOf(
    `!${present("object.spec.selector")}`,
    `(has(object.spec.minAvailable) ? string(object.spec.minAvailable) == "0" && !has(object.spec.maxUnavailable) : ` +
      `string(${valueAt("object.spec.maxUnavailable", '"0"')}) >= "1")`,
  ),

  probe: {
    object: {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      spec: { maxUnavailable: 0, selector: { matchLabels: { app: "probe" } } },
    },
  },
});

const isZero = (bound: unknown) => /^0+%?$/.test(String(bound));

/** How many Pods the selected workloads ask for. Undefined if there is no such workload. */
async function replicasUnder(selector: k8s.V1LabelSelector, { state, namespace }: RuleContext<unknown, unknown>) {
  const lists = await Promise.all([state.live(kinds.Deployment, namespace), state.live(kinds.StatefulSet, namespace)]);
  const selected = lists.flat().filter(({ spec }) => selects(selector, spec?.template?.metadata?.labels));
  return selected.length > 0 ? selected.reduce((sum, { spec }) => sum + (spec?.replicas ?? 1), 0) : undefined;
}

/** Only a warning, since the number of replicas can change at any time. */
function riskOf(minAvailable: number | string, replicas: number | undefined): string | undefined {
  if (replicas === undefined) {
    // Helm creates a budget before its workload.
    if (typeof minAvailable === "string") return undefined;
    return `No workload was found for this budget. It will block drains unless it has more Pods than ${minAvailable}.`;
  }
  const needed =
    typeof minAvailable === "number" ? minAvailable : Math.ceil((Number.parseInt(minAvailable) * replicas) / 100);
  if (replicas === 0 || !(needed >= replicas)) return undefined;
  return `This budget needs ${needed} Pods and its workloads have ${replicas}, so their nodes cannot be drained.`;
}
