// An audit of some rules, or of one namespace.
import { hasStatus, type KubeClient, type Selection } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import { resourceName, type Resource } from "../kube/object.ts";
import { distinctLookups } from "../rules/lookups.ts";
import type { RuleSet } from "../ruleset/rule-set.ts";
import { UsageError } from "../support/errors.ts";
import { matchesGlob } from "../support/glob.ts";
import { didYouMean, printable } from "../support/text.ts";
import { isAudited } from "./judge.ts";

const policyOf = (rule: string) => rule.replace(/:.*/, "");

/** Each of `wanted` is a rule's name, a policy's, or a glob. With none, every rule stays. */
export function withOnlyRules<T extends RuleSet>(ruleSet: T, wanted: readonly string[]): T {
  if (wanted.length === 0) return ruleSet;
  const audited = ruleSet.rules.filter(isAudited);
  const isNamed = (glob: string, rule: string) => matchesGlob(glob, rule) || matchesGlob(glob, policyOf(rule));
  const unknown = wanted.find((glob) => !audited.some(({ name }) => isNamed(glob, name)));
  if (unknown !== undefined) {
    const hint = didYouMean(unknown, [...new Set(audited.map(({ name }) => policyOf(name)))]);
    throw new UsageError(printable(`--rule ${unknown}: no rule of that name is on and audited. ${hint}`));
  }
  const rules = audited.filter(({ name }) => wanted.some((glob) => isNamed(glob, name)));
  const readers = rules.flatMap((rule) => [rule, ...(rule.podMutators ?? [])]);
  return { ...ruleSet, rules, lookups: distinctLookups(readers.flatMap(({ lookups }) => lookups)) };
}

/** A namespace has its objects, and is itself one. Undefined if it has none of the kind. */
export function selectionIn(namespace: string | undefined, kind: Resource): Selection | undefined {
  if (namespace === undefined || kind.namespaced) return { namespace };
  return resourceName(kind) === "namespaces" ? { fieldSelector: `metadata.name=${namespace}` } : undefined;
}

/** A misspelt namespace would otherwise pass, with no objects. */
export async function requireNamespace(client: KubeClient, name: string): Promise<void> {
  const found = await client.get(kinds.Namespace, { name }).catch((error: unknown) => {
    if (hasStatus(error, 403)) return "unknown";
    throw error;
  });
  if (!found) throw new UsageError(`there is no namespace ${name}. See kubectl get namespaces.`);
}
