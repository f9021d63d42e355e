// Asks the API server who has the rights that a policy takes.
import pMap from "p-map";
import type { User } from "../../../kube/admission-review.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { errorAt, type FieldError } from "../field-errors.ts";
import { reviewAccess } from "./access.ts";

export interface Need {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  /** Every namespace unless given. */
  namespace?: string;
  name?: string;
  /** The field of the policy that asks for it. */
  field: string;
}

/** Those that the user lacks, or with no user those that the client does. */
export async function lacking(client: KubeClient, needs: Iterable<Need>, user: User | undefined, signal: AbortSignal) {
  const check = async ({ field, ...question }: Need) =>
    (await reviewAccess(client, question, user, signal)).allowed ? [] : [{ field, ...question }];
  return (await pMap(needs, check, { concurrency: 8 })).flat();
}

/** What its author is told of a right that they lack. */
export function refusalOf({ field, verb, group, resource, namespace = "every namespace" }: Need): FieldError {
  const what = `${verb} ${[resource, group].filter(Boolean).join(".")} in ${namespace}`;
  return errorAt(field, `You may not ${what}, so neither may your policy.`, "Take it out, or ask for that right.");
}
