// How a suite names and compares objects.
import { isKind, type RawObject, type Resource } from "../../../kube/object.ts";
import { isFields } from "../../../support/json.ts";

/** The namespace is the only default that an object gets. */
export function inNamespace(object: RawObject, served: readonly Resource[]): RawObject {
  if (object.metadata?.namespace || served.find((kind) => isKind(object, kind))?.namespaced === false) return object;
  return { ...object, metadata: { ...object.metadata, namespace: "default" } };
}

/** Kyverno takes null, an empty list and an empty map for absent. */
export function tidy(value: unknown): unknown {
  if (Array.isArray(value)) {
    const items = value.map(tidy).filter((item) => item !== undefined);
    return items.length > 0 ? items : undefined;
  }
  if (!isFields(value)) return value ?? undefined;
  const entries = Object.entries(value)
    .map(([key, field]) => [key, tidy(field)])
    .filter(([, field]) => field !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
