// A policy may generate, change and delete only what its author may.
import type { User } from "../../kube/admission-review.ts";
import type { KubeClient } from "../../kube/client.ts";
import { lacking, refusalOf } from "../policies/cluster/needs.ts";
import { errorAt } from "../policies/field-errors.ts";
import type { Policy } from "../policies/policy.ts";
import { authorNeeds } from "./rights.ts";

/** Each is a call to the API server, inside the call that applies the policy. */
const MOST_QUESTIONS = 200;

export async function backgroundAuthorErrors(client: KubeClient, policy: Policy, user: User, signal: AbortSignal) {
  const needs = authorNeeds(policy);
  if (needs.length > MOST_QUESTIONS) return [errorAt("spec", "It names too many resources.", "Split the policy.")];
  return (await lacking(client, needs, user, signal)).map(refusalOf);
}
