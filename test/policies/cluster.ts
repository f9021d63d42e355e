// Policies in a running system, for tests and benchmarks.
import pMap from "p-map";
import { waitUntil } from "../../server/dev/wait.ts";
import {
  NAMESPACED_VALIDATING_POLICIES,
  POLICY_EXCEPTIONS,
  POLICY_KINDS,
  VALIDATING_POLICIES,
} from "../../server/features/policies/kinds.ts";
import type { KubeClient } from "../../server/kube/client.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { isKind, splitApiVersion, type RawObject, type Resource } from "../../server/kube/object.ts";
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

/** At the policy's own version. */
export function kindOfPolicy(policy: RawObject): Resource {
  const kind = [...POLICY_KINDS, POLICY_EXCEPTIONS].find((one) => isKind(policy, one)) as Resource;
  return { ...kind, versions: [splitApiVersion(policy.apiVersion ?? "").version] };
}

export const applyPolicy = (client: KubeClient, policy: RawObject) =>
  client.apply(kindOfPolicy(policy), policy, "test");

/** Applies the exceptions among them first, and waits until each policy is ready. */
export async function enforceAll(client: KubeClient, objects: readonly RawObject[]): Promise<void> {
  const policies = objects.filter(({ kind }) => kind !== POLICY_EXCEPTIONS.kind);
  for (const exception of objects.filter((one) => !policies.includes(one))) await applyPolicy(client, exception);
  await pMap(policies, (policy) => applyPolicy(client, policy), { concurrency: 20 });
  for (const policy of policies) {
    const { name = "", namespace } = policy.metadata ?? {};
    const isReady = async () =>
      readyOf(await client.get(kindOfPolicy(policy), { name, namespace }))?.["status"] === "True";
    await waitUntil(`the policy ${name} is ready`, isReady);
  }
}

/** A CRD with no schema. */
export function openCrdOf({ group, versions: [name], kind, plural }: Resource): RawObject {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name, served: true, storage: true, schema }];
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
  };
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
