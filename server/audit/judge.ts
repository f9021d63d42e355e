// An audit asks of each stored object: would the validating rules admit it, if it were created now?
import type { Heading, RuleDescription } from "../engine/active-rule.ts";
import { withoutSecrets } from "../engine/secrets.ts";
import { apiVersionOf, type RawObject, type Resource } from "../kube/object.ts";
import { admit, type Admission } from "../offline/admit.ts";
import type { State } from "../rules/state.ts";
import { rulesInNamespace } from "../ruleset/route.ts";
import type { RuleSet } from "../ruleset/rule-set.ts";
import { groupBy } from "../support/collections.ts";
import { AUDITOR } from "./user.ts";

export interface Auditor {
  /** A kind comes twice if two rules read it at different versions. */
  kinds: Resource[];
  judge(kind: Resource, object: RawObject): Promise<Audited>;
  /** By the name of each rule that is audited on the kind. */
  headingsFor(kind: Resource): [string, Heading][];
}

export interface Audited extends Admission {
  /** The rules that judged the object and found nothing. */
  passed: string[];
}

/** `onlyOwnNamespace` spares an object the rules for other namespaces. They find nothing, but they make it `judged`. */
export function createAuditor(
  { rules, exemptNamespaces }: RuleSet,
  state: State,
  { onlyOwnNamespace = false } = {},
): Auditor {
  const keyOf = (kind: Resource) => `${apiVersionOf(kind)}/${kind.plural}`;
  const byKind = groupBy(rules.filter(isAudited), ({ resource }) => keyOf(resource));
  return {
    kinds: [...byKind.values()].map(([{ resource }]) => resource),
    async judge(kind, object) {
      const all = byKind.get(keyOf(kind)) ?? [];
      const reading = {
        rules: onlyOwnNamespace ? rulesInNamespace(all, object.metadata ?? {}) : all,
        exemptNamespaces,
      };
      const write = { operation: "CREATE", object, user: AUDITOR } as const;
      const passed = new Set<string>();
      const admission = await admit(reading, write, state, { checkSkipIf: false, passed: (rule) => passed.add(rule) });
      return { ...withoutSecrets(admission), passed: [...passed] };
    },
    headingsFor: (kind) => (byKind.get(keyOf(kind)) ?? []).map(({ name, heading = {} }) => [name, heading]),
  };
}

export function isAudited({ audit, operations, subresource }: RuleDescription): boolean {
  return audit && !subresource && operations.includes("CREATE");
}
