// Updates that only touch finalizers or owner references. Namespaces and the garbage collector wait for them, so they
// need no replica where no rule could refuse them. Each test is here twice: for the engine, and as CEL for the entry.
import { isDeepStrictEqual } from "node:util";
import { allOf, anyOf, FALSE } from "../cel/compose.ts";
import type { AdmissionRequest } from "../kube/admission-review.ts";
import type { RawObject } from "../kube/object.ts";
import { listOf } from "../support/json.ts";

/**
 * The updates that a rule need not see: those that change only finalizers and owner references, those that only
 * take finalizers off an object that is being deleted, or none.
 */
export type Housekeeping = "any" | "finalizing" | "none";

const FIELDS = { any: ["finalizers", "ownerReferences"], finalizing: ["finalizers"] } as const;

/** The API server rewrites it on every update. */
const REWRITTEN = "managedFields";

export function isHousekeeping(sort: Housekeeping, request: AdmissionRequest): boolean {
  if (sort === "none" || request.operation !== "UPDATE") return false;
  const { object, oldObject } = request;
  const [now, before] = [object.metadata ?? {}, oldObject.metadata ?? {}];
  const rest = ({ metadata, ...content }: RawObject) => [
    content,
    { ...metadata, ...Object.fromEntries([...FIELDS[sort], REWRITTEN].map((field) => [field, undefined])) },
  ];
  const hasChanged =
    sort === "any"
      ? FIELDS.any.some((field) => !isDeepStrictEqual(now[field] ?? [], before[field] ?? []))
      : Boolean(before.deletionTimestamp) && listOf(now["finalizers"]).length < listOf(before["finalizers"]).length;
  return hasChanged && isDeepStrictEqual(rest(object), rest(oldObject));
}

export function housekeepingCel(sort: Housekeeping): string {
  if (sort === "none") return FALSE;
  const listIn = (object: string, field: string) => `${object}.?metadata.?${field}.orValue([])`;
  const hasChanged =
    sort === "any"
      ? anyOf(...FIELDS.any.map((field) => `${listIn("object", field)} != ${listIn("oldObject", field)}`))
      : allOf(
          "has(oldObject.metadata.deletionTimestamp)",
          `size(${listIn("object", "finalizers")}) < size(${listIn("oldObject", "finalizers")})`,
        );
  return allOf(
    'request.operation == "UPDATE"',
    hasChanged,
    equalBut(["metadata"], "object", "oldObject"),
    equalBut([...FIELDS[sort], REWRITTEN], "object.metadata", "oldObject.metadata"),
  );
}

/** A custom resource may have any number of fields, and walking too many would cost more than the API server allows. */
const MOST_FIELDS = 64;

function equalBut(ignored: readonly string[], a: string, b: string): string {
  const isIgnored = `k in ${JSON.stringify(ignored)}`;
  return allOf(
    `size(${a}) + size(${b}) <= ${2 * MOST_FIELDS}`,
    `${a}.all(k, ${isIgnored} || k in ${b} && ${a}[k] == ${b}[k])`,
    `${b}.all(k, ${isIgnored} || k in ${a})`,
  );
}
