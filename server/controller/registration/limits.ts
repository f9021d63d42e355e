import type { Installation } from "../../config/installation.ts";
import type { Entry } from "../../entries/entry.ts";
import { selects } from "../../kube/selectors.ts";
import { listOf } from "../../support/json.ts";

const NAME_LABEL = "kubernetes.io/metadata.name";

/** Where a replica answers reviews. Each segment is a DNS name, so none can climb out with "..". */
const ADMISSION_PATH = /^\/(mutate|validate|shared)(\/[a-z0-9]([-a-z0-9.]*[a-z0-9])?)+$/;

/**
 * Why the entry could endanger the cluster, if it could. Replicas refuse such rules too, but they run users' code,
 * and only the controller has the right to register.
 */
export function dangerOf({ path, webhook }: Entry, { namespace }: Installation): string | undefined {
  if (!ADMISSION_PATH.test(path)) return "its path is not one of the Service's admission paths";

  for (const rule of listOf(webhook.rules) as Partial<Entry["webhook"]["rules"][number]>[]) {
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
