// A Pod rule covers each of the Config's workloads if it covers the built-in kind that the workload is like.
import type { Config } from "../config/schema.ts";
import { resourceOf } from "../config/workloads.ts";
import type { RuleDescription } from "../engine/active-rule.ts";
import type { ProbedMatch } from "../rules/matches.ts";
import type { Rule } from "../rules/rule.ts";
import { TEMPLATE_PATHS, type PodKind } from "../rules/workloads.ts";

type Located = ProbedMatch & Pick<RuleDescription, "templatePath" | "isCustomWorkload">;

/** The rule's matches, each with the path to its Pod if it is a Pod rule. */
export function withWorkloads(rule: Rule, matches: ProbedMatch[], { workloads }: Config): Located[] {
  if (!rule.isPodRule) return matches;
  const custom = workloads.flatMap((workload): Located | [] => {
    const model = matches.find(({ resource }) => resource.kind === workload.like);
    if (!model) return [];
    // Only its CRD knows what a valid object is, so there is none to send as a dry run.
    const object = { apiVersion: workload.apiVersion, kind: workload.kind };
    const probe = { ...model.probe, object, isPlaceholder: true };
    const templatePath = workload.template.split(".");
    return { ...model, resource: resourceOf(workload), probe, templatePath, isCustomWorkload: true };
  });
  return [...matches.map((one) => ({ ...one, templatePath: TEMPLATE_PATHS[one.resource.kind as PodKind] })), ...custom];
}
