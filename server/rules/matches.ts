import { MODES, ON_ERROR } from "../config/schema.ts";
import { OPERATIONS, type Operation } from "../kube/admission-review.ts";
import { isKind, resourceName, type RawObject, type Resource } from "../kube/object.ts";
import { UsageError } from "../support/errors.ts";
import { isFields } from "../support/json.ts";
import { didYouMean, printable } from "../support/text.ts";
import type { Match, Probe, Rule } from "./rule.ts";

/** One match of a rule, with its defaults filled in and its probe found. */
export interface Binding extends Match {
  operations: readonly Operation[];
  probe: Probe<RawObject, unknown> & { operation: Operation };
}

// Modules are loaded without a type check, and a misspelt field must not be ignored.
const RULE_FIELDS = `name match mode optIn options lookups liveLookups onError skipIf probe
  validate ratchet audit excusable mutate after isPodRule`.split(/\s+/);
const MATCH_FIELDS = ["resource", "subresource", "operations", "matchConditions"];

const LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** Pairs each match of a rule with its probe, and refuses a rule that could endanger the cluster or go unproved. */
export function bindingsOf(rule: Rule): Binding[] {
  const refuse = (reason: string) => new UsageError(printable(`rule "${rule.name}" ${reason}`));
  if (typeof rule.name !== "string" || !LABEL.test(rule.name)) {
    throw refuse("needs a name of lower-case letters, digits and dashes.");
  }
  const bodies = Object.entries(rule).filter(([key]) => key === "validate" || key === "mutate");
  if (bodies.length !== 1 || typeof bodies[0]?.[1] !== "function") {
    throw refuse("needs either a validate or a mutate function.");
  }
  const stray = Object.keys(rule).find((key) => !RULE_FIELDS.includes(key));
  if (stray) throw refuse(`has the unknown field "${stray}". ${didYouMean(stray, RULE_FIELDS)}`);
  if (rule.mode !== undefined && !MODES.includes(rule.mode)) throw refuse(`needs a mode of ${MODES.join(", ")}.`);
  if (rule.onError !== undefined && !ON_ERROR.includes(rule.onError)) {
    throw refuse(`needs an onError of ${ON_ERROR.join(" or ")}.`);
  }
  if ("after" in rule && !("mutate" in rule && Array.isArray(rule.after ?? []))) {
    throw refuse("has an after that is not a mutator's list of names. Validators all run at once.");
  }
  if (!rule.match?.length) throw refuse("matches nothing. List its kinds under match.");

  const probes = [rule.probe ?? []].flat();
  const targets = new Set<string>();
  return rule.match.map((item) => {
    const match = (isFields(item) && "resource" in item ? item : { resource: item }) as Match;
    const { resource, subresource, operations = ["CREATE", "UPDATE"] } = match;
    const problem = problemWith(resource, subresource, operations);
    if (problem) throw refuse(problem);
    const extra = Object.keys(match).find((key) => !MATCH_FIELDS.includes(key));
    if (extra) throw refuse(`has a match with the unknown field "${extra}". ${didYouMean(extra, MATCH_FIELDS)}`);
    const target = [resourceName(resource), subresource].filter(Boolean).join("/");
    if (targets.has(target)) throw refuse(`matches ${target} twice. Merge the matches, or write two rules.`);
    targets.add(target);
    if ("mutate" in rule && operations.some((operation) => operation === "DELETE" || operation === "CONNECT")) {
      throw refuse("mutates on DELETE or CONNECT, where there is no object to change. Match CREATE or UPDATE.");
    }

    // A subresource's object may be of another kind, as a pod's Eviction is.
    const probe = probes.find(
      (one) => isFields(one.object) && one.subresource === subresource && (subresource || isKind(one.object, resource)),
    );
    const operation = probe?.operation ?? operations[0];
    if (!probe || !operation || !operations.includes(operation)) {
      throw refuse(`has no probe for ${target}. Add one: an object of that kind that the rule must flag or change.`);
    }
    return { ...match, operations, probe: { ...probe, operation } };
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
