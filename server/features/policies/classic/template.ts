// A workload, seen as the Pod that it makes.
import type { RawObject } from "../../../kube/object.ts";
import { TEMPLATE_PATHS, type PodKind } from "../../../rules/workloads.ts";
import { memoizedLast, memoizedWeakly } from "../../../support/collections.ts";
import { fieldsOf, valueAt, type Fields } from "../../../support/json.ts";

/** Empty for a Pod, and undefined for what is neither that nor a workload. */
export const templatePathOf = ({ kind = "" }: RawObject): readonly string[] | undefined =>
  Object.hasOwn(TEMPLATE_PATHS, kind) ? TEMPLATE_PATHS[kind as PodKind] : undefined;

/** For a rule that autogen made. Kyverno takes a custom kind to keep its template where a Deployment does. */
export const autogenPathOf = (workload: RawObject) => templatePathOf(workload) ?? TEMPLATE_PATHS.Deployment;

/** It has the workload's name and namespace, which a template lacks. All the rules share it, so never change it. */
export const podOf = (workload: RawObject, path: readonly string[]): RawObject => podsAt(path)(workload);

const podsAt = memoizedWeakly((path: readonly string[]) =>
  memoizedLast((workload: RawObject) => newPod(workload, path)),
);

/** No literal here starts with a spread: on Node 20, adding a key to one takes longer than most rules do. */
function newPod(workload: RawObject, path: readonly string[]): RawObject {
  const { apiVersion: _, kind: __, metadata: written, ...rest } = fieldsOf(valueAt(workload, path));
  const { name, generateName, namespace } = workload.metadata ?? {};
  const own = fieldsOf(written);
  const metadata: Fields = name ? { name, ...own } : generateName ? { generateName, ...own } : { ...own };
  if (namespace) metadata["namespace"] = namespace;
  return { apiVersion: "v1", kind: "Pod", metadata, ...rest };
}

/** The workload whose template gives that Pod. */
export function withPod(workload: RawObject, path: readonly string[], pod: RawObject): RawObject {
  const { apiVersion: _, kind: __, metadata: changed = {}, ...rest } = pod;
  const stored = fieldsOf(valueAt(workload, path))["metadata"];
  const isLent = (key: string) => key === "name" || key === "generateName" || key === "namespace";
  const fields = [
    ...Object.entries(fieldsOf(stored)).filter(([key]) => isLent(key)),
    ...Object.entries(changed).filter(([key]) => !isLent(key)),
  ];
  const template = {
    ...((stored !== undefined || fields.length > 0) && { metadata: Object.fromEntries(fields) }),
    ...rest,
  };
  const put = (parent: Fields, [key, ...below]: readonly string[]): Fields =>
    key === undefined ? template : { ...parent, [key]: put(fieldsOf(parent[key]), below) };
  return put(workload, path);
}

/** The field of `request` that has its objects as they were written. */
export const AS_WRITTEN = "asWritten";

const QUOTED = /request\.(?:\\"(object|oldObject)\\"|(object|oldObject)(?=\.\\"(?:spec|metadata)\\"))/g;

/**
 * Kyverno moves a rule by rewriting its text, which quotes defeat. So policies write `request."object"` to read the
 * workload itself. Undefined if the rule has no such text.
 */
export function readingWorkload<T>(rule: T): T | undefined {
  const text = JSON.stringify(rule);
  const changed = text.replace(QUOTED, `request.${AS_WRITTEN}.$1$2`);
  return changed === text ? undefined : (JSON.parse(changed) as T);
}
