// Whether the replicas may read what a policy looks up, and whether they can cache it.
import type { AccessQuestion } from "../../../cel/cel.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { isName } from "../../../kube/object.ts";
import { LIVE_READ_TIMEOUT } from "../../../kube/read-budget.ts";
import { distinctLookups, lookupOf, type Lookup, type LookupScope } from "../../../rules/lookups.ts";
import { rightTo, type PolicyRule } from "../../../ruleset/rights.ts";
import { withDeadline } from "../../../support/time.ts";
import type { Policy } from "../policy.ts";
import type { Reads } from "../world.ts";
import { ACCESS_REVIEWS, reviewAccess } from "./access.ts";
import { findKind, type Kinds } from "./world.ts";

export interface Rights {
  cached: Lookup[];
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

  const needs = lookups.flatMap((read): { verb: string; lookup: Lookup } | [] => {
    const kind = findKind(served, read);
    const scope = scopeOf({ ...read, namespace: policy.namespace ?? read.namespace }, kind?.namespaced);
    return kind ? { verb: read.verb, lookup: lookupOf({ resource: kind, ...scope }) } : [];
  });
  if (uses.authorize) needs.push({ verb: "create", lookup: ACCESS_REVIEWS });

  const [cached, missing] = [[] as Lookup[], new Set<string>()];
  for (const { verb, lookup } of needs) {
    const { group, plural: resource, scope: { namespace, name } = {} } = lookup;
    const mayRead = (how: string) => may({ verb: how, group, resource, namespace, name });
    // A lookup has one cache, at its preferred version. No replica holds every Secret.
    const isCacheable =
      !policy.namespace &&
      verb !== "create" &&
      resource !== "secrets" &&
      served.find(group, resource)?.versions[0] === lookup.versions[0];
    if (isCacheable && (await mayRead("list")) && (await mayRead("watch"))) cached.push(lookup);
    if ((await mayRead(verb)) !== false) continue;
    missing.add(await asYaml(rightTo(isCacheable ? ["get", "list", "watch"] : [verb], lookup)));
  }
  const isUnsure = (await Promise.all(answers.values())).includes(undefined);
  return { cached: distinctLookups(cached), missing: [...missing], isUnsure };
}

/** What the policy's own text says of where it reads. */
export function scopeOf({ namespace = "", name = "" }: Reads["lookups"][number], isNamespaced = true): LookupScope {
  return {
    namespace: isNamespaced && isName(namespace) ? namespace : undefined,
    name: isName(name) ? name : undefined,
  };
}

/** A replica writes no other YAML, so one that lacks no right never loads the package. */
async function asYaml(rule: PolicyRule): Promise<string> {
  const { stringify } = await import("yaml");
  return stringify(rule, { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0 }).trim();
}
