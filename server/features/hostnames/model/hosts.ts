import { fieldsOf, type Fields } from "../../../support/json.ts";
import { readerFor } from "./annotations.ts";
import { parseHost, type WrittenHost } from "./names.ts";

export interface RoutingObject {
  kind?: string;
  metadata?: { annotations?: Record<string, string> };
  spec?: unknown;
}

export interface HostUse extends WrittenHost {
  field: string;
}

type Written = [field: string, hostname: unknown];

/** Every hostname that a Gateway, ListenerSet, route or Ingress brings in. Throws on a shape that could hide one. */
export function hostsOf(object: RoutingObject, extraAnnotations: readonly string[] = []): HostUse[] {
  return [...eachHost(object, extraAnnotations)];
}

/** The same, one at a time: a write may hold a million. */
export function* eachHost(object: RoutingObject, extraAnnotations: readonly string[] = []): Generator<HostUse> {
  const spec = strictFields(object.spec, "spec");
  for (const [field, text] of hostsInSpec(object.kind, spec)) {
    if (!isWritten(text, field)) continue;
    const { name, wildcard, hostname } = parseHost(text, object.kind === "Ingress" ? "one" : "many");
    yield { name, wildcard, field, hostname };
  }

  // One iterator, which only the first reader gets to use: a key can be repeated in thousands of letter cases.
  const unread = object.kind === "Ingress" ? ruleHosts(spec) : [];
  // A Gateway hands these to the Service that is made for it, where external-dns reads them.
  const handedOn = object.kind === "Gateway" ? fieldsOf(spec["infrastructure"])["annotations"] : undefined;
  for (const [owner, all] of [
    ["metadata", fieldsOf(object.metadata?.annotations)],
    ["spec.infrastructure", fieldsOf(handedOn)],
  ] as const) {
    for (const key of Object.keys(all)) {
      const read = readerFor(key, extraAnnotations);
      if (!read) continue;
      const [field, value] = [`${owner}.annotations[${key}]`, all[key]];
      if (!isWritten(value, field)) continue;
      for (const host of read(value, unread)) yield { ...host, field };
    }
  }
}

function* ruleHosts(spec: Fields): Generator<string> {
  for (const [field, { host }] of eachItem(spec, "rules")) if (isWritten(host, field)) yield host;
}

function* hostsInSpec(kind: string | undefined, spec: Fields): Generator<Written> {
  switch (kind) {
    case "Gateway":
    case "ListenerSet":
    case "XListenerSet":
      for (const [at, listener] of eachItem(spec, "listeners")) yield [`${at}.hostname`, listener["hostname"]];
      return;
    case "HTTPRoute":
    case "GRPCRoute":
    case "TLSRoute":
      return yield* values(spec["hostnames"], "spec.hostnames");
    case "Ingress":
      for (const [at, rule] of eachItem(spec, "rules")) yield [`${at}.host`, rule["host"]];
      for (const [at, tls] of eachItem(spec, "tls")) yield* values(tls["hosts"], `${at}.hosts`);
      return;
    default:
      throw new TypeError("kind is not one that carries hostnames");
  }
}

/** An empty item is no hostname. The API server reads null as an empty string. */
function isWritten(value: unknown, field: string): value is string {
  if (value === undefined || value === null) return false;
  if (typeof value !== "string") throw new TypeError(`${field} is not a string`);
  return value.trim() !== "";
}

/** The objects in a list under `spec`, each with its field path. */
export function* eachItem(spec: Fields, list: string): Generator<[field: string, item: Fields]> {
  for (const [field, item] of values(spec[list], `spec.${list}`)) yield [field, strictFields(item, field)];
}

export const items = (spec: Fields, list: string) => [...eachItem(spec, list)];

function* values(list: unknown, field: string): Generator<Written, void> {
  if (list === undefined || list === null) return;
  if (!Array.isArray(list)) throw new TypeError(`${field} is not a list`);
  for (const [index, value] of list.entries()) yield [`${field}[${index}]`, value];
}

function strictFields(value: unknown, field: string): Fields {
  const fields = fieldsOf(value);
  if (fields !== value && value !== undefined && value !== null) throw new TypeError(`${field} is not an object`);
  return fields;
}
