// What the controller registers for nobody.
import { isDeepStrictEqual } from "node:util";
import type { Installation } from "../../config/installation.ts";
import type { Entry } from "../../entries/entry.ts";
import { SPARES_CONTROL_PLANE } from "../../entries/wildcard.ts";
import { selects } from "../../kube/selectors.ts";
import type { Webhook } from "../../probe/configurations.ts";
import { MIB } from "../../support/bytes.ts";
import { listOf } from "../../support/json.ts";

const NAME_LABEL = "kubernetes.io/metadata.name";

/** Where a replica answers reviews. Each segment is a DNS name, so none can climb out with "..". */
const ADMISSION_PATH = /^\/(mutate|validate|shared)(\/[a-z0-9]([-a-z0-9.]*[a-z0-9])?)+$/;

/** etcd takes 1.5 MiB. The rest is for managedFields, and for what a platform adds. */
const MOST_BYTES = MIB;

/**
 * Why the entry could endanger the cluster, if it could. Replicas refuse such rules too, but they run users' code,
 * and only the controller has the right to register.
 */
export function whyUnsafe({ path, webhook }: Entry, { namespace }: Installation): string | undefined {
  if (!ADMISSION_PATH.test(path)) return "its path is not one of the Service's admission paths";

  const sparesControlPlane = listOf(webhook.matchConditions).some((one) =>
    isDeepStrictEqual(one, SPARES_CONTROL_PLANE),
  );
  for (const rule of (sparesControlPlane ? [] : listOf(webhook.rules)) as Partial<
    Entry["webhook"]["rules"][number]
  >[]) {
    const { apiGroups, apiVersions, resources, operations } = rule ?? {};
    if (JSON.stringify([apiGroups, apiVersions, resources, operations]).includes("*")) {
      return "it has a wildcard, which would put the control plane behind the webhook";
    }
    const hasLeases = listOf(resources).some((name) => /^leases(\/|$)/.test(String(name)));
    if (hasLeases && listOf(apiGroups).includes("coordination.k8s.io")) {
      return "it matches Leases, on which node heartbeats and leader elections depend";
    }
  }

  // Only the name counts, since any other label can be put on a namespace or taken off.
  const expressions = listOf(webhook.namespaceSelector?.matchExpressions) as { key: string; operator: string }[];
  const byName = { matchExpressions: expressions.filter((expression) => expression?.key === NAME_LABEL) };
  const exposed = ["kube-system", namespace].find((name) => selects(byName, { [NAME_LABEL]: name }));
  return exposed && `it does not exempt the namespace ${exposed}, which must work while the replicas are down`;
}

/** The fewest of the entries whose conditions must go for these webhooks to fit in one configuration. */
export function entriesPastSizeLimit(entries: readonly Entry[], webhooks: readonly Webhook[]): Entry[] {
  const bytesOf = (value: unknown = []) => Buffer.byteLength(JSON.stringify(value));
  let excess = bytesOf(webhooks) - MOST_BYTES;
  if (excess <= 0) return [];
  const sized = entries.map((entry) => ({ entry, bytes: bytesOf(entry.webhook.matchConditions) }));
  const chosen = [];
  for (const { entry, bytes } of sized.toSorted((a, b) => b.bytes - a.bytes)) {
    if (excess <= 0 || !entry.webhook.matchConditions) break;
    chosen.push(entry);
    excess -= bytes;
  }
  return chosen;
}
