// Which tags a policy replaces with digests, in both languages.
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import type { RawObject } from "../../../kube/object.ts";
import { fieldsOf, listOf } from "../../../support/json.ts";
import type { Judgement } from "../../policies/policy.ts";
import type { Access, ImageReader } from "../images.ts";

/** An image, and the keys that lead to it in its object. */
export interface Placed {
  image: string;
  path: readonly string[];
}

export const at = (value: unknown, path: readonly string[]) =>
  path.reduce<unknown>(
    (parent, key) => (typeof parent === "object" ? parent?.[key as keyof object] : undefined),
    value,
  );

/**
 * A Deployment makes a new ReplicaSet without end if the last one differs from its template.
 * So a workload that has a controller is left as it is, and its Pods are pinned.
 */
export function isLeftToItsPods({ object }: AdmissionRequest): boolean {
  const isOwned = listOf(object?.metadata?.ownerReferences).some((owner) => fieldsOf(owner)["controller"] === true);
  return isOwned && ["ReplicaSet", "Job", "ReplicationController"].includes(object?.kind ?? "");
}

export const unpinned = (image: string) =>
  `missing digest for ${image}, so another image than the verified one could run`;

/** It fails nothing: the validator refuses what is left with a tag, and says why. */
export async function pin(
  object: RawObject,
  tagged: readonly (Placed & { access: Access })[],
  images: ImageReader,
): Promise<Judgement> {
  if (tagged.length === 0) return { result: "unmatched" };
  const digests = await Promise.allSettled(tagged.map(({ image, access }) => images.digestOf(image, access)));
  const patched = structuredClone(object);
  for (const [index, { image, path }] of tagged.entries()) {
    const digest = digests[index];
    if (digest?.status === "fulfilled")
      fieldsOf(at(patched, path.slice(0, -1)))[path.at(-1) ?? ""] = `${image}@${digest.value}`;
  }
  return { result: "pass", patched };
}
