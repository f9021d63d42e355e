// Whether the replicas may read what a policy looks up, and whether they can cache it.
import type { AccessQuestion } from "../../../cel/cel.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { distinctKinds, type Resource } from "../../../kube/object.ts";
import { LIVE_READ_TIMEOUT } from "../../../kube/read-budget.ts";
import { withDeadline } from "../../../support/time.ts";
import type { Policy } from "../policy.ts";
import { ACCESS_REVIEWS, reviewAccess } from "./access.ts";
import { findKind, type Kinds } from "./world.ts";

export interface Rights {
  cached: Resource[];
  /** The RBAC rules to add, as YAML. */
  missing: string[];
  /** The API server did not answer, so it is worth asking again. */
  isUnsure: boolean;
}

export async function rightsFor(client: KubeClient, served: Kinds, policy: Policy): Promise<Rights> {
  const { lookups, uses } = policy.reads;
  const answers = new Map<string, Promise<boolean | undefined>>();
  function may(question: AccessQuestion): Promise<boolean | undefined> {
    const ask = async (signal: AbortSignal) => (await reviewAccess(client, question, undefined, signal)).allowed;
    const key = JSON.stringify(question);
    const answer = answers.get(key) ?? withDeadline(LIVE_READ_TIMEOUT, undefined, ask).catch(() => undefined);
    answers.set(key, answer);
    return answer;
  }

  const needs = lookups.flatMap(({ verb, namespace, ...named }) => {
    const kind = findKind(served, named);
    return kind ? { kind, verb, namespace: policy.namespace ?? namespace } : [];
  });
  if (uses.authorize) needs.push({ kind: ACCESS_REVIEWS, verb: "create", namespace: undefined });

  const [cached, missing] = [[] as Resource[], new Set<string>()];
  for (const { kind, verb, namespace } of needs) {
    const { group, plural: resource } = kind;
    // A resource has one cache, at its preferred version. No replica holds every Secret.
    const isCacheable =
      !policy.namespace &&
      verb !== "create" &&
      resource !== "secrets" &&
      served.find(group, resource)?.versions[0] === kind.versions[0];
    if (
      isCacheable &&
      (await may({ verb: "list", group, resource })) &&
      (await may({ verb: "watch", group, resource }))
    ) {
      cached.push(kind);
    }
    if ((await may({ verb, group, resource, namespace })) !== false) continue;
    missing.add(
      `{apiGroups: ["${group}"], resources: [${resource}], verbs: [${isCacheable ? "get, list, watch" : verb}]}`,
    );
  }
  const isUnsure = (await Promise.all(answers.values())).includes(undefined);
  return { cached: distinctKinds(cached), missing: [...missing], isUnsure };
}
