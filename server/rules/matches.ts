import { MODES, ON_ERROR } from "../config/schema.ts";
import { OPERATIONS, type Operation } from "../kube/admission-review.ts";
import { isKind, resourceName, type RawObject, type Resource } from "../kube/object.ts";
import { UsageError } from "../support/errors.ts";
import { isFields } from "../support/json.ts";
import { didYouMean, printable } from "../support/text.ts";
import { builtInMeantBy, describeKind } from "./built-in-kinds.ts";
import { lookupOf, lookupScopeSchema, type Lookup } from "./lookups.ts";
import { SEVERITIES, type Match, type Probe, type Rule } from "./rule.ts";

/** One match of a rule, with its defaults filled in and its probe found. */
export interface ProbedMatch extends Match {
  operations: readonly Operation[];
  probe: Probe<RawObject, unknown> & { operation: Operation };
}

// Modules are loaded without a type check, and a misspelt field must not be ignored.
const RULE_FIELDS = `name match mode optIn options lookups liveLookups onError skipIf probe
  validate ratchet audit excusable codes severity category mutate after isPodRule`.split(/\s+/);
const MATCH_FIELDS = ["resource", "subresource", "operations", "matchConditions"];

const LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

const refusal = ({ name }: Rule, reason: string) => new UsageError(printable(`rule "${name}" ${reason}`));

/** Refuses a rule that is malformed, could endanger the cluster, or would go unproved. */
export function checkRule(rule: Rule): void {
  const refuse = (reason: string) => refusal(rule, reason);
  if (typeof rule.name !== "string" || !LABEL.test(rule.name)) {
    throw refuse("needs a name of lower-case letters, digits and dashes.");
  }
  const bodies = Object.entries(rule).filter(([key]) => key === "validate" || key === "mutate");
  if (bodies.length !== 1 || typeof bodies[0]?.[1] !== "function") {
    throw refuse("needs either a validate or a mutate function.");
  }
  const stray = Object.keys(rule).find((key) => !RULE_FIELDS.includes(key));
  if (stray) throw refuse(`has the unknown field "${stray}". ${didYouMean(stray, RULE_FIELDS)}`);
  const { mode = "enforce" } = rule;
  if (typeof mode !== "function" && !MODES.includes(mode)) throw refuse(`needs a mode of ${MODES.join(", ")}.`);
  if (rule.onError !== undefined && !ON_ERROR.includes(rule.onError)) {
    throw refuse(`needs an onError of ${ON_ERROR.join(" or ")}.`);
  }
  if ("after" in rule && !("mutate" in rule && Array.isArray(rule.after ?? []))) {
    throw refuse("has an after that is not a mutator's list of names. Validators all run at once.");
  }
  const { severity = "info", category = "" } = "validate" in rule ? rule : {};
  if (!SEVERITIES.includes(severity)) throw refuse(`needs a severity of ${SEVERITIES.join(", ")}.`);
  if (typeof category !== "string") throw refuse("needs a category that is text.");
  if (!rule.match?.length) throw refuse("matches nothing. List its kinds under match.");

  const targets = new Set<string>();
  for (const match of rule.match.map(withDefaults)) {
    const { resource, subresource, operations } = match;
    const problem = problemWith(resource, subresource, operations);
    if (problem) throw refuse(problem);
    const extra = Object.keys(match).find((key) => !MATCH_FIELDS.includes(key));
    if (extra) throw refuse(`has a match with the unknown field "${extra}". ${didYouMean(extra, MATCH_FIELDS)}`);
    const target = nameOf(match);
    if (targets.has(target)) throw refuse(`matches ${target} twice. Merge the matches, or write two rules.`);
    targets.add(target);
    if ("mutate" in rule && operations.some((operation) => operation === "DELETE" || operation === "CONNECT")) {
      throw refuse("mutates on DELETE or CONNECT, where there is no object to change. Match CREATE or UPDATE.");
    }
  }
  checkKinds(rule);
  matchesOf(rule);
}

function checkKinds(rule: Rule): void {
  const { match, lookups = [], liveLookups = [] } = rule;
  const read = [...lookups, ...liveLookups].map(lookupOf);
  for (const kind of [...match.map((one) => withDefaults(one).resource), ...read]) {
    // A misspelt `kinds.Deploymnet` is undefined.
    if (!kind?.plural) throw refusal(rule, "has a lookup that is no kind. Take one from kinds, or use resource().");
    const meant = builtInMeantBy(kind);
    if (meant) throw refusal(rule, `names ${describeKind(kind)}, which no cluster has. Write kinds.${meant.kind}.`);
  }
  for (const lookup of read) {
    const problem = problemWithScope(lookup);
    if (problem) throw refusal(rule, `has a lookup of ${resourceName(lookup)} ${problem}`);
  }
  if (liveLookups.map(lookupOf).some(({ scope }) => scope?.name)) {
    throw refusal(rule, "has a name under liveLookups, and state.live reads lists. Move it to lookups.");
  }
}

function problemWithScope({ scope = {}, namespaced }: Lookup): string | undefined {
  const [issue] = lookupScopeSchema.safeParse(scope).error?.issues ?? [];
  if (issue) return `that is malformed: ${[...issue.path, issue.message].join(": ")}.`;
  return scope.namespace && !namespaced ? "in a namespace, but that kind has none. Take the namespace out." : undefined;
}

export const operationsOf = ({ operations }: Match): readonly Operation[] => operations ?? ["CREATE", "UPDATE"];

function withDefaults(item: Resource | Match): Match & Pick<ProbedMatch, "operations"> {
  const match = (isFields(item) && "resource" in item ? item : { resource: item }) as Match;
  return { ...match, operations: operationsOf(match) };
}

const nameOf = ({ resource, subresource }: Match) => [resourceName(resource), subresource].filter(Boolean).join("/");

/** Pairs each match of a rule with its probe. */
export function matchesOf(rule: Rule): ProbedMatch[] {
  const probes = [rule.probe ?? []].flat();
  return rule.match.map(withDefaults).map((match) => {
    const { resource, subresource, operations } = match;
    // A subresource's object may be of another kind, as a pod's Eviction is.
    const probe = probes.find(
      (one) => isFields(one.object) && one.subresource === subresource && (subresource || isKind(one.object, resource)),
    );
    const operation = probe?.operation ?? operations[0];
    if (!probe || !operation || !operations.includes(operation)) {
      throw refusal(
        rule,
        `has no probe for ${nameOf(match)}. Add one: an object of that kind that the rule must flag or change.`,
      );
    }
    return { ...match, probe: { ...probe, operation } };
  });
}

function problemWith(resource: Resource, subresource = "", operations: readonly string[]): string | undefined {
  if (!resource?.plural) return 'has a match with no resource. Describe one with resource("apps/v1", "Deployment").';
  const { group, versions, plural } = resource;
  if ([group, ...versions, plural, subresource, ...operations].some((part) => part.includes("*"))) {
    return "has a wildcard match, which would put the control plane behind the webhook. Name each kind and operation.";
  }
  if (resourceName(resource) === "leases.coordination.k8s.io") {
    return "matches Leases, on which node heartbeats and leader elections depend. Remove that match.";
  }
  if (group === "admissionregistration.k8s.io") {
    return `matches ${plural}, which the API server never sends to a webhook. Remove that match.`;
  }
  const unknown = operations.find((operation) => !OPERATIONS.includes(operation as Operation));
  return unknown && `matches the operation "${unknown}". Use ${OPERATIONS.join(", ")}.`;
}
