import { isDeepStrictEqual } from "node:util";
import { FIELD_MANAGER } from "../../config/installation.ts";
import type { Entry } from "../../entries/entry.ts";
import { WILDCARD } from "../../entries/paths.ts";
import { TENANTS } from "../../entries/tenants.ts";
import { SPARES_CONTROL_PLANE } from "../../entries/wildcard.ts";
import { NAME_LABEL } from "../../kube/matching.ts";
import type { Configuration, Webhook } from "../../probe/configurations.ts";
import { fieldsOf, listOf } from "../../support/json.ts";
import { keepingAdditions } from "./selectors.ts";

/** How the API server reaches the replicas. */
export interface Connection {
  service: { namespace: string; name: string };
  /** Undefined while there is no Service. */
  port?: number;
  caBundle: string;
}

/** `live` is the registered webhook of that name, and `recorded` says which of its selector's expressions are ours. */
export function toWebhook(entry: Entry, connection: Connection, live?: Webhook, recorded: string[] = []): Webhook {
  return {
    ...(entry.phase === "mutate" && { reinvocationPolicy: "Never" }),
    ...entry.webhook,
    name: entry.name,
    clientConfig: clientConfig(entry.path, connection),
    namespaceSelector: keepingAdditions(entry.webhook.namespaceSelector, live?.namespaceSelector, recorded),
  };
}

/** The same webhook, reached through this connection. */
export function reconnected(webhook: Webhook, connection: Connection): Webhook {
  const { service } = webhook.clientConfig;
  return {
    ...webhook,
    clientConfig: clientConfig(service?.path, { ...connection, port: connection.port ?? service?.port }),
  };
}

/** The registered webhooks, less the object selectors and match conditions that others have added. */
export function ownWebhooks(configuration: Configuration): Webhook[] {
  return (configuration.webhooks ?? []).map(({ objectSelector: _foreign, matchConditions = [], ...webhook }) => ({
    ...webhook,
    matchConditions: matchConditions.filter(({ name }) => ownsCondition(configuration, webhook.name, name)),
  }));
}

/** The wanted webhooks, with what others have added to the registered ones put back. */
export function withAdditions(wanted: Webhook[], configuration: Configuration): Webhook[] {
  return wanted.map(({ matchConditions: ours = [], ...webhook }) => {
    const live = configuration.webhooks?.find(({ name }) => name === webhook.name);
    const theirs = (live?.matchConditions ?? []).filter(
      ({ name }) => !ownsCondition(configuration, webhook.name, name) && !ours.some((own) => own.name === name),
    );
    return { ...webhook, objectSelector: live?.objectSelector, matchConditions: [...ours, ...theirs] };
  });
}

/** Order does not count, since the API server merges these lists by name. */
export function areSame(a: Webhook[], b: Webhook[]): boolean {
  return isDeepStrictEqual(normalized(a), normalized(b));
}

function normalized(webhooks: Webhook[]): unknown {
  const sorted = byName(webhooks).map((one) => ({ ...one, matchConditions: byName(one.matchConditions ?? []) }));
  return JSON.parse(JSON.stringify(sorted));
}

/** Equal for two webhooks that match the same resource, for any two wildcards, and for any two of tenants. */
export function resourceOf(webhook: Pick<Webhook, "rules" | "matchConditions" | "namespaceSelector">): string {
  const { rules, matchConditions, namespaceSelector } = webhook;
  const expressions = listOf(namespaceSelector?.matchExpressions).map(fieldsOf);
  if (expressions.some(({ key, operator }) => key === NAME_LABEL && operator === "In")) return TENANTS;
  if (matchConditions?.some(({ name }) => name === SPARES_CONTROL_PLANE.name)) return WILDCARD;
  const parts = listOf(rules).map(fieldsOf);
  return JSON.stringify(parts.map(({ apiGroups, resources }) => [apiGroups, resources]));
}

export function byName<T extends { name: string }>(items: T[]): T[] {
  return items.toSorted((a, b) => a.name.localeCompare(b.name));
}

function clientConfig(
  path: string | undefined,
  { service, port = 443, caBundle }: Connection,
): Webhook["clientConfig"] {
  return { service: { ...service, path, port }, caBundle };
}

function ownsCondition({ metadata }: Configuration, webhook: string, condition: string): boolean {
  const path = ["f:webhooks", itemKey(webhook), "f:matchConditions", itemKey(condition)];
  const ours = metadata?.managedFields?.filter(({ manager }) => manager === FIELD_MANAGER) ?? [];
  return ours.some(({ fieldsV1 }) => path.reduce((fields, key) => fieldsOf(fields)[key], fieldsV1) !== undefined);
}

function itemKey(name: string): string {
  return `k:${JSON.stringify({ name })}`;
}
