// A tenant's policy may see, read and change only what its author may.
import type { User } from "../../../../kube/admission-review.ts";
import type { KubeClient } from "../../../../kube/client.ts";
import { splitApiVersion, type RawObject } from "../../../../kube/object.ts";
import { listOf, fieldsOf, valueAt } from "../../../../support/json.ts";
import { errorAt } from "../../field-errors.ts";
import type { Policy } from "../../policy.ts";
import { lacking, refusalOf, type Need } from "../needs.ts";
import { RESOURCE_RULES } from "./errors.ts";

/** Each is a call to the API server, inside the call that applies the policy. */
const MOST_QUESTIONS = 100;

export async function authorErrors(
  client: KubeClient,
  object: RawObject,
  policy: Policy,
  user: User,
  signal: AbortSignal,
) {
  const { namespace } = policy;
  const needs = new Map<string, Need>();
  for (const need of needsOf(object, policy)) {
    needs.set([need.verb, need.group, need.resource].join(" "), { ...need, namespace });
    if (needs.size > MOST_QUESTIONS)
      return [errorAt(RESOURCE_RULES, "It names too many resources.", "Split the policy.")];
  }
  return (await lacking(client, needs.values(), user, signal)).map(refusalOf);
}

/** From the text and not from what is served, since a wildcard also takes in the kinds that come later. */
function* needsOf({ spec }: RawObject, { rules, reads, namespace, resourceRules }: Policy): Generator<Need> {
  const verbs = rules.some(({ phase }) => phase === "mutate") ? ["get", "patch"] : ["get"];
  const textsOf = (value: unknown) => new Set(listOf(value).map(String));
  for (const [index, rule] of (
    resourceRules ?? listOf(valueAt(spec, ["matchConstraints", "resourceRules"]))
  ).entries()) {
    const field = `${RESOURCE_RULES}[${index}]`;
    for (const group of textsOf(fieldsOf(rule)["apiGroups"])) {
      for (const name of textsOf(fieldsOf(rule)["resources"])) {
        for (const verb of verbs) yield { field, verb, group, resource: name.replace(/\/.*/s, "") };
      }
    }
  }
  // Autogen takes a mutator to workloads that the policy does not name.
  for (const { resource } of rules.flatMap(({ phase, match }) => (phase === "mutate" ? match : []))) {
    yield { field: RESOURCE_RULES, verb: "patch", group: resource.group, resource: resource.plural };
  }
  for (const { field, verb, apiVersion = "", resource = "" } of reads.lookups) {
    yield { field, verb, group: splitApiVersion(apiVersion).group, resource };
  }
  const field = reads.uses.namespace;
  if (field) yield { field, verb: "get", group: "", resource: "namespaces", name: namespace };
}
