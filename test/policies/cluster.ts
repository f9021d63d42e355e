// Policies in a running system, for tests and benchmarks.
import { waitUntil } from "../../server/dev/wait.ts";
import { NAMESPACED_VALIDATING_POLICIES, VALIDATING_POLICIES } from "../../server/features/policies/kinds.ts";
import type { KubeClient } from "../../server/kube/client.ts";
import type { RawObject } from "../../server/kube/object.ts";
import { fieldsOf, listOf, type Fields } from "../../server/support/json.ts";

export const matching = (resources: string[], apiGroups = [""], operations = ["CREATE", "UPDATE"]) => ({
  resourceRules: [{ apiGroups, apiVersions: ["*"], resources, operations }],
});

/** It refuses the ConfigMaps for which the expression is false. With a namespace, it is a tenant's. */
export function validating(name: string, expression: string, { namespace, ...spec }: Fields = {}): RawObject {
  return {
    apiVersion: "policies.kyverno.io/v1",
    kind: (namespace ? NAMESPACED_VALIDATING_POLICIES : VALIDATING_POLICIES).kind,
    metadata: { name, namespace: namespace as string | undefined },
    spec: {
      validationActions: ["Deny"],
      matchConstraints: matching(["configmaps"]),
      validations: [{ expression, message: `${name} says no.` }],
      ...spec,
    },
  };
}

export const lacksLabel = (label: string) => `!object.metadata.?labels[?"${label}"].hasValue()`;

/** The Ready condition, if it is about the policy's present generation. */
export function readyOf(policy: RawObject | undefined): Fields | undefined {
  return listOf(fieldsOf(policy?.["status"])["conditions"])
    .map(fieldsOf)
    .find(({ type, observedGeneration }) => type === "Ready" && observedGeneration === policy?.metadata?.generation);
}

export async function untilPoliciesAreChecked(client: KubeClient): Promise<void> {
  const create = () => client.create(VALIDATING_POLICIES, validating("broken", "1 +"), { query: { dryRun: "All" } });
  await waitUntil("policies are checked", () =>
    create().then(
      () => false,
      (error) => String(error).includes("valid-policy"),
    ),
  );
}
