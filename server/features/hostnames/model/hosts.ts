import { fieldsOf, isFields, type Fields } from "../../../support/json.ts";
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
  for (const [field, { host }] of eachItem(spec, "rules", "host")) if (isWritten(host, field)) yield host;
}

function* hostsInSpec(kind: string | undefined, spec: Fields): Generator<Written> {
  switch (kind) {
    case "Gateway":
    case "ListenerSet":
    case "XListenerSet":
      for (const [at, listener] of eachItem(spec, "listeners", "hostname"))
        yield [`${at}.hostname`, listener["hostname"]];
      return;
    case "HTTPRoute":
    case "GRPCRoute":
    case "TLSRoute":
      return yield* values(spec["hostnames"], "spec.hostnames");
    case "Ingress":
      for (const [at, rule] of eachItem(spec, "rules", "host")) yield [`${at}.host`, rule["host"]];
      for (const [at, tls] of eachItem(spec, "tls", "hosts")) yield* values(tls["hosts"], `${at}.hosts`);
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

/** The objects in a list under `spec`, each with its field path. With `having`, only those that have that key. */
export function* eachItem(spec: Fields, list: string, having?: string): Generator<[field: string, item: Fields]> {
  const isWanted = (item: unknown) => !having || !isFields(item) || having in item;
  for (const [field, item] of values(spec[list], `spec.${list}`, isWanted)) yield [field, strictFields(item, field)];
}

export const items = (spec: Fields, list: string) => [...eachItem(spec, list)];

/** An item that is not wanted gets no path: those of a million would take more memory than the write. */
function* values(
  list: unknown,
  field: string,
  isWanted: (item: unknown) => boolean = () => true,
): Generator<Written, void> {
  if (list === undefined || list === null) return;
  if (!Array.isArray(list)) throw new TypeError(`${field} is not a list`);
  for (let index = 0; index < list.length; index++)
    if (isWanted(list[index])) yield [`${field}[${index}]`, list[index]];
}

function strictFields(value: unknown, field: string): Fields {
  const fields = fieldsOf(value);
  if (fields !== value && value !== undefined && value !== null) throw new TypeError(`${field} is not an object`);
  return fields;
}
