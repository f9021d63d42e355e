// Asks the API server who has the rights that background rules take.
import pMap from "p-map";
import type { User } from "../../kube/admission-review.ts";
import type { KubeClient } from "../../kube/client.ts";
import { reviewAccess } from "../policies/cluster/access.ts";
import { errorAt } from "../policies/cluster/tenants/errors.ts";
import type { Policy } from "../policies/policy.ts";
import { authorNeeds, type Need } from "./rights.ts";

/** Each is a call to the API server, inside the call that applies the policy. */
const MOST_QUESTIONS = 200;

/** Those that the user lacks, or with no user those that the client does. */
export async function lacking(client: KubeClient, needs: Need[], user: User | undefined, signal: AbortSignal) {
  const check = async ({ field, ...question }: Need) =>
    (await reviewAccess(client, question, user, signal)).allowed ? [] : [{ field, ...question }];
  return (await pMap(needs, check, { concurrency: 8 })).flat();
}

export async function backgroundAuthorErrors(client: KubeClient, policy: Policy, user: User, signal: AbortSignal) {
  const needs = authorNeeds(policy);
  if (needs.length > MOST_QUESTIONS) return [errorAt("spec", "It names too many resources.", "Split the policy.")];
  return (await lacking(client, needs, user, signal)).map(({ field, verb, group, resource, namespace }) => {
    const what = `${verb} ${[resource, group].filter(Boolean).join(".")} in ${namespace ?? "every namespace"}`;
    return errorAt(field, `You may not ${what}, so neither may your policy.`, "Take it out, or ask for that right.");
  });
}
