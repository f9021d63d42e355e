// Kyverno's ClusterPolicy and Policy.
import { fieldsOf, listOf } from "../../../support/json.ts";
import { isBackgroundRule } from "../background.ts";
import { describeError, fieldError, parseFields } from "../field-errors.ts";
import { CLEANUP_POLICIES, CLUSTER_CLEANUP_POLICIES, CLUSTER_POLICIES, NAMESPACED_POLICIES } from "../kinds.ts";
import { MOST_ITEMS, MOST_MATCHES, MOST_RESOURCES } from "../limits.ts";
import type { Judgement, Language, LanguageOptions } from "../policy.ts";
import { noReads } from "../world.ts";
import { applyingOne } from "./apply-one.ts";
import { autogenOf, forWorkloads, workloadsOf } from "./autogen.ts";
import { compileCleanupPolicy } from "./background/cleanup.ts";
import type { PolicyCompilation } from "./body.ts";
import type { Call } from "./call.ts";
import { firstPastLimit, namedBy, unservedIn } from "./entries.ts";
import { compileExceptions } from "./exceptions.ts";
import { compileRule } from "./rule.ts";
import { policySpec, ruleOutline, specOutline, type PolicySpec } from "./schema.ts";
import { compileMatchConditions } from "./validate/cel.ts";

const compile: Language["compile"] = (policy, options) => {
  const { errors, served } = options;
  const parsed = errors.length > 0 ? undefined : parseFields(policySpec, policy["spec"], ["spec"], errors);
  const spec = withinLimit(parsed ?? outlineOf(policy["spec"]), options);
  const compilation: PolicyCompilation = { ...options, policy, spec, warnings: [], reads: noReads() };
  const screen = compileScreen(compilation);
  const shared = { ...compilation, isOutline: !parsed, exceptionsOf: compileExceptions(compilation), screen };

  // The controller runs a background rule, so its lookups are kept out of what the replicas must read.
  // One that yields to the rules before it makes their lookups too.
  const together = spec.applyRules === "One" ? noReads() : undefined;
  const sharedBy = (rule: unknown) => (isBackgroundRule(rule) ? { ...shared, reads: together ?? noReads() } : shared);

  const workloads = workloadsOf(policy, spec, served);
  const written = spec.rules.map((rule, index) => {
    // Older releases of Kyverno stored their autogen rules in the spec. They are dropped if autogen makes them again.
    const isStored = rule.name.startsWith("autogen-");
    return { rule, index, isStored, autogen: isStored ? [] : autogenOf(rule, workloads) };
  });
  const hasAutogen = written.some(({ autogen }) => autogen.length > 0);
  const compiled = written
    .filter(({ isStored }) => !isStored || !hasAutogen)
    .map(({ rule, index, autogen }) => {
      const at = ["spec", "rules", index];
      const place = compileRule(rule, at, sharedBy(rule));
      const changed = autogen.length > 0 && forWorkloads(rule);
      const placeAutogen = changed ? compileRule(changed, at, { ...shared, errors: [], warnings: [] }) : place;
      return { own: place(rule), autogen: autogen.flatMap(placeAutogen) };
    });
  const rules = [...compiled.flatMap(({ own }) => own), ...compiled.flatMap(({ autogen }) => autogen)];

  return {
    errors,
    warnings: compilation.warnings,
    rules: spec.applyRules === "One" ? applyingOne(rules) : rules,
    reads: compilation.reads,
    resourceRules: spec.rules.flatMap((rule) => (isBackgroundRule(rule) ? [] : namedBy(rule.match, served))),
    unserved: [...new Set(spec.rules.flatMap(({ match }) => unservedIn(match, served)))],
  };
};

export const CLASSIC_LANGUAGES: readonly Language[] = [
  { resource: CLUSTER_POLICIES, compile },
  { resource: NAMESPACED_POLICIES, compile },
  { resource: CLUSTER_CLEANUP_POLICIES, compile: compileCleanupPolicy },
  { resource: CLEANUP_POLICIES, compile: compileCleanupPolicy },
];

function compileScreen(compilation: PolicyCompilation): (call: Call) => Judgement | undefined {
  const { spec, errors } = compilation;
  const at = ["spec", "webhookConfiguration", "matchConditions"];
  const meets = compileMatchConditions(spec.webhookConfiguration?.matchConditions ?? [], at, compilation);
  return (call) => {
    if (errors[0]) return { result: "error", reason: `the policy is invalid: ${describeError(errors[0])}` };
    const met = meets?.(call);
    return met?.result === "pass" ? undefined : met;
  };
}

function withinLimit(spec: PolicySpec, { served, errors, namespace }: LanguageOptions): PolicySpec {
  const most = namespace ? MOST_MATCHES : MOST_RESOURCES;
  const index = firstPastLimit(
    spec.rules.map(({ match }) => match),
    served,
    most,
  );
  if (index < 0) return spec;
  const cause = `The rules name more than ${most} resources.`;
  errors.push(fieldError(["spec", "rules", index, "match"], cause, "Split the policy, or use the kind *."));
  return { ...spec, rules: spec.rules.slice(0, index) };
}

/** The part of an invalid spec that can still be read: which writes it matches, and whether they must be refused. */
function outlineOf(written: unknown): PolicySpec {
  const rules = listOf(fieldsOf(written)["rules"]).slice(0, MOST_ITEMS);
  const outlines = rules.flatMap((rule, index) => {
    const { data } = ruleOutline.safeParse(rule);
    return data ? { ...data, name: data.name ?? `rule-${index}`, celPreconditions: [] } : [];
  });
  // Two rules may not share a name.
  return { ...specOutline.parse(written), rules: [...new Map(outlines.map((rule) => [rule.name, rule])).values()] };
}
