// A stand-in for the controller manager's ClusterRole aggregation. Without it, `admin`, `edit` and `view` grant nothing.
import { isDeepStrictEqual } from "node:util";
import type { V1ClusterRole, V1PolicyRule } from "@kubernetes/client-node";
import { WatchCache, whole } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { selects } from "../../kube/selectors.ts";
import { silentLogger } from "../../support/log.ts";
import { coalesced } from "../service/coalesced.ts";

const FIELD_MANAGER = "clusterrole-aggregation-controller";

/** Resolves once the aggregated roles are filled in, and keeps them so until the signal aborts. */
export async function aggregateRoles(client: KubeClient, signal: AbortSignal): Promise<void> {
  const cache = new WatchCache(client, kinds.ClusterRole, { keep: whole, log: silentLogger() });
  const reconcile = coalesced(async () => {
    const roles = [...cache.values()];
    for (const role of roles.filter(({ aggregationRule }) => aggregationRule)) {
      const rules = aggregatedRules(role, roles);
      if (isDeepStrictEqual(rules, role.rules ?? [])) continue;
      // A patch, since an apply would bring back a role that has just been deleted.
      const options = { signal, query: { fieldManager: FIELD_MANAGER } };
      await client.patch(kinds.ClusterRole, { name: role.metadata?.name }, "merge", { rules }, options);
    }
  });

  void cache.run(signal);
  await cache.whenLoaded(signal);
  // A write fails if its role was deleted meanwhile, and that deletion starts another pass.
  cache.onChange(() => void reconcile().catch(() => {}));
  await reconcile();
}

/** The rules of every role that this one selects, directly or through other aggregated roles. */
function aggregatedRules(role: V1ClusterRole, roles: V1ClusterRole[]): V1PolicyRule[] {
  const reached = new Set([role]);
  for (const { aggregationRule } of reached) {
    for (const selector of aggregationRule?.clusterRoleSelectors ?? []) {
      for (const other of roles) if (selects(selector, other.metadata?.labels)) reached.add(other);
    }
  }
  return [...reached].flatMap(({ aggregationRule, rules }) => (aggregationRule ? [] : (rules ?? [])));
}
