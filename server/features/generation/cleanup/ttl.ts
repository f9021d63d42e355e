// Deletes the objects whose ttl label has run out, of each kind that the controller may list, watch and delete.
import { exemptNamespaces } from "../../../config/schema.ts";
import type { ControllerContext } from "../../../controller/duty.ts";
import { recordEvent } from "../../../controller/events.ts";
import { WatchCache } from "../../../kube/cache.ts";
import { hasStatus } from "../../../kube/client.ts";
import { Discovery } from "../../../kube/discovery.ts";
import { isNamespace } from "../../../kube/matching.ts";
import { apiVersionOf, resource, type RawObject, type Resource } from "../../../kube/object.ts";
import { WorkQueue } from "../../../kube/queue.ts";
import type { PolicyRule } from "../../../ruleset/rights.ts";
import { messageOf } from "../../../support/errors.ts";
import { listOf, valueAt } from "../../../support/json.ts";
import { printable } from "../../../support/text.ts";
import { parseDuration, pause, SECOND } from "../../../support/time.ts";
import type { Metrics } from "../metrics.ts";

export const TTL_LABEL = "cleanup.kyverno.io/ttl";
const PROPAGATION = "cleanup.kyverno.io/propagation-policy";

const RULES_REVIEWS = resource("authorization.k8s.io/v1", "SelfSubjectRulesReview", { clusterScoped: true });

/** How soon a right that was granted is noticed. */
const RIGHTS_INTERVAL = 10 * SECOND;

/** In milliseconds. Undefined if the label is neither a duration nor a time. */
export function expiryOf({ labels, creationTimestamp = "" }: NonNullable<RawObject["metadata"]>): number | undefined {
  const ttl = labels?.[TTL_LABEL] ?? "";
  const duration =
    ttl === "0" ? 0 : parseDuration(ttl.replace(/^(\d+)w$/, (_, weeks: string) => `${7 * Number(weeks)}d`));
  if (duration !== undefined) return Date.parse(creationTimestamp) + duration;
  // A label cannot hold a colon.
  const [, day, hour = "00", minute = "00", second = "00"] =
    /^(\d{4}-\d\d-\d\d)(?:T(\d\d)(\d\d)(\d\d)Z)?$/.exec(ttl) ?? [];
  const at = Date.parse(`${day}T${hour}:${minute}:${second}Z`);
  return at >= 0 && new Date(at).toISOString().startsWith(`${day}T`) ? at : undefined;
}

export async function expireObjects(context: ControllerContext, metrics: Metrics, signal: AbortSignal): Promise<void> {
  const { client, log } = context;
  const api = new Discovery(client);
  const running = new Map<string, AbortController>();
  for (; !signal.aborted; await pause(RIGHTS_INTERVAL, signal)) {
    try {
      // No Role is bound in a namespace that cannot exist, so the answer has the cluster-wide rights alone.
      const review = await client.create(RULES_REVIEWS, { spec: { namespace: "-" } }, { signal });
      const rules = listOf(valueAt(review, ["status", "resourceRules"])) as (PolicyRule & {
        resourceNames?: string[];
      })[];
      const has = (list: string[] = [], value: string) => list.includes(value) || list.includes("*");
      const may = (verb: string, { group, plural }: Resource) =>
        rules.some(
          (it) => !it.resourceNames && has(it.verbs, verb) && has(it.apiGroups, group) && has(it.resources, plural),
        );
      await api.refresh(signal);
      const deletable = new Set(
        api.served.flatMap((one) =>
          !one.subresource && one.verbs.includes("watch") && one.verbs.includes("delete") ? nameOf(one.resource) : [],
        ),
      );
      const wanted = api.kinds.filter(
        // Gatehouse's own kinds are left out: the controller's rights on those were not granted for cleaning up.
        (kind) =>
          deletable.has(nameOf(kind)) &&
          kind.group !== "gatehouse.dev" &&
          ["list", "watch", "delete"].every((verb) => may(verb, kind)),
      );
      for (const [name, one] of running) {
        if (wanted.some((kind) => nameOf(kind) === name)) continue;
        one.abort();
        running.delete(name);
      }
      for (const kind of wanted.filter((one) => !running.has(nameOf(one)))) {
        const one = new AbortController();
        running.set(nameOf(kind), one);
        void expireKind(context, metrics, kind, one.signal);
      }
    } catch (error) {
      if (!signal.aborted) log.warn({ error: messageOf(error) }, "cannot tell which kinds may expire");
    }
  }
  for (const one of running.values()) one.abort();
}

const nameOf = (kind: Resource) => `${apiVersionOf(kind)}/${kind.plural}`;

async function expireKind(
  { client, config, log }: ControllerContext,
  metrics: Metrics,
  kind: Resource,
  signal: AbortSignal,
) {
  const keep = ({ apiVersion, metadata }: RawObject): RawObject => ({
    apiVersion,
    kind: kind.kind,
    metadata: { ...metadata, managedFields: undefined },
  });
  const cache = new WatchCache(client, kind, { log, labelSelector: TTL_LABEL, keep });
  const failing = new Set<string>();

  async function expire(key: string): Promise<number | void> {
    failing.delete(key);
    const object = cache.get(key);
    const { metadata = {} } = object ?? {};
    const { name = "", namespace = "", uid, resourceVersion, annotations, labels } = metadata;
    if (!object || metadata.deletionTimestamp) return;
    if (exemptNamespaces(config).includes(isNamespace(object) ? name : namespace)) return;
    const expiry = expiryOf(metadata);
    if (expiry === undefined) {
      const message = printable(
        `${TTL_LABEL} is "${labels?.[TTL_LABEL]}". Write 2h, 7d, 2030-01-31 or 2030-01-31T120000Z.`,
      );
      return recordEvent(client, object, { type: "Warning", reason: "InvalidTtl", message, occurrence: "" }, signal);
    }
    if (expiry > Date.now()) return expiry - Date.now();
    // The version proves that the label has not been changed since.
    const propagationPolicy = ["Foreground", "Background", "Orphan"].find((one) => one === annotations?.[PROPAGATION]);
    await client.delete(kind, { name, namespace, uid, resourceVersion }, { query: { propagationPolicy }, signal });
    metrics.writes.inc({ action: "deleted" });
    log.info({ kind: kind.kind, object: key }, "deleted, since its ttl has run out");
    await recordEvent(client, object, { type: "Normal", reason: "Expired", message: "Its ttl has run out." }, signal);
  }

  const queue = new WorkQueue({
    workers: 4,
    handle: expire,
    namespaceOf: (key) => cache.get(key)?.metadata?.namespace ?? "",
    onError(key, error) {
      if (hasStatus(error, 409)) return;
      failing.add(key);
      log.warn({ kind: kind.kind, object: key, error: messageOf(error) }, "will try again");
    },
  });
  cache.onChange((key) => queue.add(key));
  const source = () => ({ policy: TTL_LABEL, tenant: "", failing: failing.size });
  metrics.sources.add(source);
  await Promise.all([cache.run(signal), queue.run(signal)]);
  metrics.sources.delete(source);
}
