// Before anything is deleted or overwritten, the API server itself confirms what a cache has said.
import { ApiError, pathOf, type KubeClient, type Ref } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { resourceName, type KubeObject, type RawObject, type Resource } from "../../kube/object.ts";
import { valueAt } from "../../support/json.ts";
import { pause, SECOND } from "../../support/time.ts";
import type { Job } from "./job.ts";
import { Stale } from "./stale.ts";

/** Resolves to the stored policy, if that is still the generation which runs. */
export async function confirmPolicy(job: Pick<Job, "client" | "policy" | "policyKind" | "signal">): Promise<RawObject> {
  const { client, policy, policyKind, signal } = job;
  const stored = await client.get(policyKind, policy.metadata ?? {}, { signal });
  const { uid, generation } = stored?.metadata ?? {};
  if (stored && uid === policy.metadata?.uid && generation === policy.metadata?.generation) return stored;
  throw new Stale("the policy has changed");
}

/** Undefined only if the API server serves the kind and has no such object. For an unserved kind it rejects. */
export async function getOfServed(client: KubeClient, kind: Resource, ref: Ref, signal: AbortSignal) {
  const { status, body } = await client.send({ path: pathOf(kind, ref), signal });
  if (status === 200) return body as RawObject;
  if (status === 404 && valueAt(body, ["details", "name"]) === ref.name) return undefined;
  throw new ApiError(status, body);
}

export function crdOf(client: KubeClient, kind: Resource, signal: AbortSignal): Promise<RawObject | undefined> {
  return client.get(
    kinds.CustomResourceDefinition as Resource<KubeObject> as Resource,
    { name: resourceName(kind) },
    { signal },
  );
}

/** For an object that is missing: whether it was deleted for its own sake, and not with its whole kind. */
export async function isKindStaying(client: KubeClient, kind: Resource, ref: Ref, signal: AbortSignal) {
  // A custom kind's group has a dot.
  if (!kind.group.includes(".")) return true;
  const crd = await crdOf(client, kind, signal);
  if (crd) return !crd.metadata?.deletionTimestamp;
  // It is built in, or its CRD has just gone. The API server goes on answering for that for a moment.
  await pause(SECOND, signal);
  await getOfServed(client, kind, ref, signal);
  return true;
}
