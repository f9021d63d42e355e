// The updates that start something new. What they start must not inherit the ratchet's excuses.
import { isDeepStrictEqual } from "node:util";
import type { RawObject } from "../kube/object.ts";
import { CONTAINER_LISTS } from "../rules/workloads.ts";
import { fieldsOf, listOf, valueAt } from "../support/json.ts";

/** Another image, or a debug container: the updates for which Pod Security admission judges a Pod again. */
export function runsNewImage(pod: RawObject, stored: RawObject): boolean {
  const imagesIn = (one: RawObject, list: string) =>
    listOf(valueAt(one, ["spec", list])).map((container) => fieldsOf(container)["image"]);
  return CONTAINER_LISTS.some((list) => !isDeepStrictEqual(imagesIn(pod, list), imagesIn(stored, list)));
}

/** Another template, as `kubectl rollout restart` also writes; or the release of a rollout that was held back. */
export function startsRollout(workload: RawObject, stored: RawObject, templatePath: readonly string[]): boolean {
  if (!isDeepStrictEqual(valueAt(workload, templatePath), valueAt(stored, templatePath))) return true;
  return podsHeldBack(workload) < podsHeldBack(stored) && hasOutdatedPods(stored);
}

function podsHeldBack({ spec }: RawObject): number {
  const { paused, updateStrategy } = fieldsOf(spec);
  if (paused === true || fieldsOf(updateStrategy)["type"] === "OnDelete") return Infinity;
  return Number(valueAt(updateStrategy, ["rollingUpdate", "partition"]) ?? 0);
}

function hasOutdatedPods({ status }: RawObject): boolean {
  const { replicas, updatedReplicas, currentNumberScheduled, updatedNumberScheduled } = fieldsOf(status);
  return Number(updatedReplicas ?? updatedNumberScheduled ?? 0) < Number(replicas ?? currentNumberScheduled ?? 0);
}
