// The writes of a generated object.
import { FIELD_MANAGER } from "../../../config/installation.ts";
import { hasStatus } from "../../../kube/client.ts";
import { titleOf, type RawObject } from "../../../kube/object.ts";
import { fieldsOf, listOf, valueAt } from "../../../support/json.ts";
import type { Generating } from "../../policies/background.ts";
import type { Job } from "../job.ts";
import type { Wanted } from "./objects.ts";

const query = { fieldManager: FIELD_MANAGER };

/** No object is at this version. So an apply that demands it can create one, and cannot change one. */
const NO_VERSION = "1";

/** It never touches an object that has the name. Nothing can be created in a namespace that is being deleted. */
export async function create(job: Job<Generating>, { kind, object }: Wanted): Promise<RawObject | "exists" | "ending"> {
  const { client, rule, ownWrites, tally, signal } = job;
  const { synchronize, useServerSideApply } = rule.background;
  const write =
    synchronize && useServerSideApply && object.metadata?.name
      ? client.apply(kind, atVersion(object, NO_VERSION), FIELD_MANAGER, { signal })
      : client.create(kind, object, { query, signal });
  try {
    const stored = await ownWrites.track(object, write);
    tally.did("Generated", titleOf(stored));
    return stored;
  } catch (error) {
    if (hasStatus(error, 409) && (error.reason === "AlreadyExists" || useServerSideApply)) return "exists";
    if (hasStatus(error, 403) && error.message.includes("it is being terminated")) return "ending";
    throw error;
  }
}

/**
 * In place. An apply would leave what others have added, such as a rule in a NetworkPolicy that denies all, so the
 * content is replaced unless the policy asks for an apply.
 */
export async function update(job: Job<Generating>, { kind, object }: Wanted, existing: RawObject): Promise<RawObject> {
  const { client, rule, ownWrites, tally, signal } = job;
  const { uid, resourceVersion } = existing.metadata ?? {};
  const apply = () => client.apply(kind, atVersion(object, resourceVersion, uid), FIELD_MANAGER, { signal });
  const replace = () =>
    client.replace(kind, replacement(object, existing), { query, signal }).catch((error: unknown) => {
      // Kubernetes has filled in a field that may not be taken out again, such as a claim's volume.
      if (!hasStatus(error, 422)) throw error;
      return client
        .patch(kind, existing.metadata ?? {}, "merge", atVersion(object, resourceVersion, uid), { query, signal })
        .catch(() => Promise.reject(error));
    });
  const stored = await ownWrites.track(object, rule.background.useServerSideApply ? apply() : replace());
  if (stored.metadata?.resourceVersion !== resourceVersion) tally.did("Updated", titleOf(stored));
  return stored;
}

function atVersion(object: RawObject, resourceVersion?: string, uid?: string): RawObject {
  return { ...object, metadata: { ...object.metadata, resourceVersion, uid } };
}

/** Others' labels, annotations and finalizers stay. Those that the rule once set, and sets no more, go. */
function replacement(wanted: RawObject, { metadata = {}, status }: RawObject): RawObject {
  const ours = listOf(metadata["managedFields"])
    .map(fieldsOf)
    .filter(({ manager }) => manager === FIELD_MANAGER);
  const merged = (field: "labels" | "annotations") => {
    const isOurs = (key: string) =>
      ours.some((one) => valueAt(one, ["fieldsV1", "f:metadata", `f:${field}`, `f:${key}`]));
    const others = Object.entries(metadata[field] ?? {}).filter(([key]) => !isOurs(key));
    return { ...Object.fromEntries(others), ...wanted.metadata?.[field] };
  };
  const { uid, resourceVersion } = metadata;
  const both = { ...metadata, ...wanted.metadata, uid, resourceVersion };
  return { status, ...wanted, metadata: { ...both, labels: merged("labels"), annotations: merged("annotations") } };
}
