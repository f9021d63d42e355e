import type { Config } from "../../../config/schema.ts";
import type { RawObject } from "../../../kube/object.ts";
import { groupBy } from "../../../support/collections.ts";
import { fieldsOf, listOf } from "../../../support/json.ts";
import type { FieldError } from "../field-errors.ts";
import type { CompileOptions } from "../policy.ts";
import { pastQuota } from "./quota.ts";
import { versionOf, type Stored, type StoredPolicies } from "./stored.ts";

/** A policy, with all that bears on what it compiles to. */
export interface Wanted {
  id: string;
  object: RawObject;
  related: Pick<CompileOptions, "exceptions" | "bindings" | "globalEntries">;
  pastQuota?: FieldError;
  /** Differs whenever any of those does. */
  inputs: string;
}

/** The policies of a namespace, or with "" those of the cluster. */
export function wantedIn(namespace: string, stored: StoredPolicies, { installation }: Config): Wanted[] {
  const policies = stored.policiesIn(namespace);
  const past = pastQuota(policies, namespace);
  const exceptions = byPolicy(stored.exceptions, (spec) => [
    ...listOf(spec["policyRefs"]).map((ref) => fieldsOf(ref)["name"]),
    // A classic one names a tenant's policy as NAMESPACE/NAME.
    ...listOf(spec["exceptions"]).map((ref) => String(fieldsOf(ref)["policyName"]).split("/").at(-1)),
  ]);
  const bindings = byPolicy(namespace ? [] : stored.bindings, ({ policyName }) => [policyName]);
  const entries = namespace ? [] : stored.globalEntries;
  // Gatehouse's own guard its probes, and say nothing of stored objects.
  const own = ["probe", "dry-run-only"].map((suffix) => `${installation.name}-${suffix}`);
  const audited = stored.admissionPolicies.filter(({ object }) => !own.includes(object.metadata?.name ?? ""));

  return [...policies, ...(namespace ? [] : audited)].map((policy) => {
    const { id, object } = policy;
    const [excepting, binding] = [exceptions(object), bindings(object)];
    const versions = [policy, ...excepting, ...binding, ...entries].map(versionOf);
    return {
      id,
      object,
      related: { exceptions: objectsIn(excepting), bindings: objectsIn(binding), globalEntries: objectsIn(entries) },
      pastQuota: past.get(id),
      inputs: JSON.stringify([versions, past.has(id)]),
    };
  });
}

export const objectsIn = (all: readonly Stored[]) => all.map(({ object }) => object);

function byPolicy(all: readonly Stored[], namesIn: (spec: Record<string, unknown>) => unknown[]) {
  const pairs = all.flatMap((one) =>
    [...new Set(namesIn(fieldsOf(one.object["spec"])))].map((name) => ({ name, one })),
  );
  const groups = groupBy(pairs, ({ name }) => String(name));
  return ({ metadata }: RawObject) => groups.get(metadata?.name ?? "")?.map(({ one }) => one) ?? [];
}
