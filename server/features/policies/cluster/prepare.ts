// A policy as a cluster can run it: compiled, and held to what only a cluster demands.
import { isDeepStrictEqual } from "node:util";
import { isExempt, type Config } from "../../../config/schema.ts";
import type { Discovery } from "../../../kube/discovery.ts";
import type { RawObject } from "../../../kube/object.ts";
import { reachErrors } from "../../generation/tenants.ts";
import { compilePolicy } from "../compile.ts";
import { describeError, errorAt, type FieldError } from "../field-errors.ts";
import { withFilters } from "../filters.ts";
import { isKubernetesOwn } from "../kinds.ts";
import { MOST_MATCHES } from "../limits.ts";
import type { CompileOptions, Policy, PolicyRule } from "../policy.ts";
import { guardsPolicies, registrable, spelledOut, unmatchableIn } from "./matches.ts";
import { RESOURCE_RULES, tenantErrors } from "./tenants/errors.ts";
import { isAccessReview } from "./world.ts";

export interface Prepared extends Policy {
  /** What its author should know, though it runs. */
  notes: string[];
}

export function prepare(
  object: RawObject,
  api: Pick<Discovery, "served" | "kinds" | "find">,
  config: Config,
  related: Omit<CompileOptions, "served"> = {},
): Prepared {
  const compiled = withFilters(compilePolicy(object, { ...related, served: api.kinds }), config, api.kinds);
  const { namespace } = compiled;
  if (namespace && isExempt(config, namespace)) {
    const error = errorAt("metadata.namespace", "This namespace is exempt from every rule.", "Delete the policy.");
    return { ...compiled, rules: [], background: [], errors: [error], notes: [] };
  }

  const matches = compiled.rules.flatMap(({ match }) => match);
  const rules = compiled.rules.map((rule): PolicyRule => {
    // In an entry that tenants share, one's wildcard or old version would change what the others are sent.
    const match = namespace
      ? spelledOut(rule.match, api, ({ resource }) => resource.namespaced).slice(0, MOST_MATCHES + 1)
      : rule.match;
    const mode = config.policies.mode === "audit" ? "audit" : rule.mode;
    if (!isKubernetesOwn(compiled)) return { ...rule, mode, match: match.flatMap(registrable) };
    return { ...(rule.phase === "mutate" ? unapplied(rule) : rule), mode, match };
  });
  const refused = [...unsupportedIn(compiled), ...(namespace ? tenantErrors(compiled, rules, api) : [])];
  for (const rule of compiled.background) {
    const alone = { ...compiled, rules: [], reads: rule.background.reads };
    refused.push(...unsupportedIn(alone));
    const { imageData } = alone.reads.uses;
    if (imageData)
      refused.push(errorAt(imageData, "The controller asks no registry.", "Read images only in admission."));
    if (namespace) refused.push(...tenantErrors(alone, [], api), ...reachErrors(rule, namespace));
  }
  const unmatchable = unmatchableIn(object["spec"]);
  const [reason] = compiled.errors.length > 0 ? [] : refused.map(describeError);
  return {
    ...compiled,
    rules: reason ? rules.map((rule) => failing(rule, reason)) : rules,
    errors: [
      ...compiled.errors,
      ...refused,
      ...unmatchable.map((cause) => errorAt(RESOURCE_RULES, cause, "Take it out.")),
    ],
    notes: [
      ...(compiled.warnings ?? []).map(describeError),
      ...(compiled.unserved.length > 0 ? [`The cluster does not serve ${compiled.unserved.join(", ")} yet.`] : []),
      // A classic policy often lists many kinds in one rule, and runs for the rest.
      ...unmatchableIn({ matchConstraints: { resourceRules: compiled.resourceRules } }),
      ...(matches.some(guardsPolicies) ? ["No policy judges the deletion or the status of a policy."] : []),
    ],
  };
}

function unsupportedIn({ reads: { lookups } }: Policy): FieldError[] {
  const posts = lookups.filter((lookup) => lookup.verb === "create" && lookup.resource && !isAccessReview(lookup));
  return posts.map(({ field }) => errorAt(field, "resource.Post can create only a SubjectAccessReview.", ""));
}

/** The rule still tells which writes it matches, and fails on each of them. */
function failing(rule: PolicyRule, reason: string): PolicyRule {
  const judge: PolicyRule["judge"] = async (request, world) => {
    const judgement = await rule.judge(request, world);
    const isLeftOut = judgement.result === "unmatched" || judgement.result === "skip";
    return isLeftOut ? judgement : { result: "error", reason: `the policy cannot run: ${reason}` };
  };
  return { ...rule, judge };
}

/** An audit changes nothing, so it reports each object that the mutator would still change. */
function unapplied(rule: PolicyRule): PolicyRule {
  const judge: PolicyRule["judge"] = async (request, world) => {
    const judgement = await rule.judge(request, world);
    if (judgement.result !== "pass") return judgement;
    if (isDeepStrictEqual(judgement.patched, request.object)) return { result: "pass" };
    return { result: "fail", findings: [{ code: "not-applied", message: "The policy would change this object." }] };
  };
  return { ...rule, phase: "validate", judge };
}
