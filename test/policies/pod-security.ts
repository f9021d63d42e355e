// The Pod Security policies of Kyverno's public library.
import { join } from "node:path";
import { objectsOf, readManifests } from "../../server/features/policies/offline/files.ts";
import type { RawObject } from "../../server/kube/object.ts";
import { fieldsOf } from "../../server/support/json.ts";

export const POD_SECURITY_SETS = ["pod-security", "pod-security-cel", "pod-security-vpol"] as const;

/** The baseline and restricted policies of one set, changed only so that they enforce. */
export async function enforcingPodSecurity(library: string, set: string): Promise<RawObject[]> {
  const levels = ["baseline", "restricted"].map((level) => join(library, set, level));
  return objectsOf(await readManifests(levels, { keepsNulls: () => true })).map((policy) => {
    const action =
      policy.kind === "ClusterPolicy" ? { validationFailureAction: "Enforce" } : { validationActions: ["Deny"] };
    return { ...policy, spec: { ...fieldsOf(policy["spec"]), ...action } };
  });
}
