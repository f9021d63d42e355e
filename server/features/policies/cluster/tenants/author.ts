// A tenant's policy may see, read and change only what its author may.
import pMap from "p-map";
import type { User } from "../../../../kube/admission-review.ts";
import type { KubeClient } from "../../../../kube/client.ts";
import { splitApiVersion, type RawObject } from "../../../../kube/object.ts";
import { listOf, fieldsOf, valueAt } from "../../../../support/json.ts";
import type { FieldError } from "../../field-errors.ts";
import type { Policy } from "../../policy.ts";
import { reviewAccess } from "../access.ts";
import { errorAt, RESOURCE_RULES } from "./errors.ts";

/** Each is a call to the API server, inside the call that applies the policy. */
const MOST_QUESTIONS = 100;

interface Need {
  field: string;
  verb: string;
  group: string;
  resource: string;
  name?: string;
}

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
    needs.set([need.verb, need.group, need.resource].join(" "), need);
    if (needs.size > MOST_QUESTIONS)
      return [errorAt(RESOURCE_RULES, "It names too many resources.", "Split the policy.")];
  }
  async function check({ field, ...question }: Need): Promise<FieldError[]> {
    if ((await reviewAccess(client, { ...question, namespace }, user, signal)).allowed) return [];
    const what = `${question.verb} ${[question.resource, question.group].filter(Boolean).join(".")}`;
    return [
      errorAt(
        field,
        `You may not ${what} in ${namespace}, so neither may your policy.`,
        "Take it out, or ask for that right.",
      ),
    ];
  }
  return (await pMap(needs.values(), check, { concurrency: 4 })).flat();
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
