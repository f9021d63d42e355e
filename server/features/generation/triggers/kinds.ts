// Which of a rule's triggers a watch can see, and which only admission can.
import { isWildcard } from "../../../entries/wildcard.ts";
import type { Operation } from "../../../kube/admission-review.ts";
import { distinctKinds, type Resource } from "../../../kube/object.ts";
import { operationsOf } from "../../../rules/matches.ts";
import type { Match } from "../../../rules/rule.ts";
import type { BackgroundRule } from "../../policies/policy.ts";

export type Write = "CREATE" | "UPDATE";

export const isWrite = (operation: Operation): operation is Write => operation === "CREATE" || operation === "UPDATE";

export const watchedKinds = ({ match }: BackgroundRule): Resource[] =>
  distinctKinds(match.flatMap((one) => (!one.subresource && operationsOf(one).some(isWrite) ? one.resource : [])));

/** The matches whose requests the replicas must carry to the leader. */
export function carriedMatches({ match, background }: BackgroundRule): Match[] {
  if (background.does === "delete" || !background.onWrites) return [];
  return match.flatMap((one) => {
    if (one.subresource) return one;
    const possible = operationsOf(one).filter((operation) => operation !== "CONNECT" || isWildcard(one));
    const operations = possible.filter((operation) => background.needsUser || !isWrite(operation));
    return operations.length > 0 ? { ...one, operations } : [];
  });
}
