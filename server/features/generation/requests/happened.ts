// Whether a request that a replica admitted took effect. Another webhook, a quota or a conflict may have stopped it.
import { isDeepStrictEqual } from "node:util";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import type { RawObject } from "../../../kube/object.ts";
import { fieldsOf, isFields, valueAt } from "../../../support/json.ts";

/** `stored` is the object that the request names, as it is now. */
export function hasHappened(request: AdmissionRequest, stored: RawObject | undefined): boolean {
  const { operation, subResource, object, oldObject } = request;
  const { uid, resourceVersion, deletionTimestamp } = stored?.metadata ?? {};
  if (operation === "DELETE") return uid !== oldObject.metadata?.uid || Boolean(deletionTimestamp);
  if (subResource === "eviction") return !stored || Boolean(deletionTimestamp);
  if (!stored) return false;
  if (subResource === "binding") return valueAt(stored, ["spec", "nodeName"]) === valueAt(object, ["target", "name"]);
  if (operation !== "UPDATE") return subResource ? true : uid === object.metadata?.uid;
  if (uid !== oldObject.metadata?.uid || resourceVersion === oldObject.metadata?.resourceVersion) return false;
  // A subresource of another kind, such as a Scale, says nothing of where its fields are stored.
  if (object.kind !== stored.kind) return true;
  return hasChanges(meaningOf(oldObject), meaningOf(object), meaningOf(stored));
}

function meaningOf({ metadata: { labels, annotations } = {}, ...content }: RawObject) {
  return { ...content, labels, annotations };
}

function hasChanges(before: unknown, after: unknown, now: unknown): boolean {
  if (isDeepStrictEqual(before, after)) return true;
  if (!isFields(after)) return isDeepStrictEqual(after, now);
  const [was, is] = [fieldsOf(before), fieldsOf(now)];
  return Object.keys({ ...was, ...after }).every((key) => hasChanges(was[key], after[key], is[key]));
}

/** A key for competing requests, of which at most one took effect. All the calls about one CONNECT share it too. */
export function rivalryOf({
  operation,
  resource,
  subResource,
  namespace,
  name,
  object,
  oldObject,
  userInfo,
}: AdmissionRequest) {
  const { uid, resourceVersion } = (oldObject ?? object)?.metadata ?? {};
  const detail = { CONNECT: [userInfo?.username, object], CREATE: uid, UPDATE: resourceVersion, DELETE: uid }[
    operation
  ];
  return JSON.stringify([operation, resource?.group, resource?.resource, subResource, namespace, name, detail]);
}
