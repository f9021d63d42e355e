// Policies in a running system, for tests and benchmarks.
import pMap from "p-map";
import { waitUntil } from "../../server/dev/wait.ts";
import { NAMESPACED_VALIDATING_POLICIES, VALIDATING_POLICIES } from "../../server/features/policies/kinds.ts";
import type { KubeClient } from "../../server/kube/client.ts";
import { kinds } from "../../server/kube/kinds.ts";
import type { RawObject } from "../../server/kube/object.ts";
import { fieldsOf, listOf, type Fields } from "../../server/support/json.ts";
import { CONFIGURATION, DISABLED_ANNOTATION } from "../names.ts";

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

export function applyPolicy(client: KubeClient, policy: RawObject): Promise<unknown> {
  return client.apply(
    policy.metadata?.namespace ? NAMESPACED_VALIDATING_POLICIES : VALIDATING_POLICIES,
    policy,
    "test",
  );
}

/** As if these validating policies had been applied before Gatehouse was there to check them. */
export async function storeUnchecked(client: KubeClient, [first, ...others]: RawObject[]): Promise<void> {
  const edit = (disabled: string | null, more = {}) =>
    client.patch(kinds.ValidatingWebhookConfiguration, { name: CONFIGURATION }, "merge", {
      metadata: { annotations: { [DISABLED_ANNOTATION]: disabled } },
      ...more,
    });
  await edit("true", { webhooks: [] });
  await waitUntil("the first is stored", () =>
    applyPolicy(client, first!).then(
      () => true,
      () => false,
    ),
  );
  await pMap(others, (policy) => applyPolicy(client, policy), { concurrency: 20 });
  await edit(null);
  await untilPoliciesAreChecked(client);
}
