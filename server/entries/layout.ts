// Lays the rules of one phase and resource out in as few entries as can hold them, so that a write makes one call.
import { FALSE } from "../cel/compose.ts";
import type { Config } from "../config/schema.ts";
import type { ActiveRule } from "../engine/active-rule.ts";
import { groupBy } from "../support/collections.ts";
import type { Entry, FailurePolicy } from "./entry.ts";
import { failsClosed, namespacesUnder } from "./failure-policy.ts";
import { digestOf, formatPath, targetOf, WILDCARD } from "./paths.ts";
import { companionsOf, type Role } from "./reinvocation.ts";
import { canBeReinvoked, commonVersions, probeOf, webhookFor } from "./webhook-settings.ts";
import { isWildcard } from "./wildcard.ts";

/** One webhook entry, with every rule that runs there. */
export interface AdmissionPath {
  entry: Entry;
  rules: readonly ActiveRule[];
  /** The rules that other entries run on the same write. A refusal lists their violations too. */
  otherRules: readonly ActiveRule[];
  /** Set where the API server called an entry of another rule set, whose conditions were not these rules'. */
  isOutdated?: true;
  /** Set for the entries that stand beside a mutating entry which can be skipped. */
  role?: Role;
}

type Rules = [ActiveRule, ...ActiveRule[]];

/** Rules that one call can serve. They have an entry for each failure policy. */
interface Group {
  rules: Rules;
  /** Set if the group is one rule's own. */
  rule?: string;
  /** Set if the group is apart because it reads this version. */
  version?: string;
}

export function layOut(rules: readonly ActiveRule[], config: Config): AdmissionPath[] {
  const groups = groupsOf(rules);
  const paths = groups.flatMap((group) => pathsOf(group, config));
  return [
    ...paths.flatMap((path) => [{ ...path, otherRules: otherRulesOf(path, paths) }, ...companionsOf(path, config)]),
    ...groups.flatMap(toReinvoke).flatMap((group) => pathsOf(group, config)),
  ];
}

/**
 * An entry is not reinvoked if one of its mutators may not be, so the idempotent ones get a second entry that is.
 * Its path is that of a rule's own entry, where no mutator that runs once is ever run. No rule's name has a dot.
 */
function toReinvoke({ rules, version = "any" }: Group): Group[] {
  const [first, ...rest] = rules.filter(({ phase, once }) => phase === "mutate" && !once);
  return first && !rules.every(canBeReinvoked) ? [{ rules: [first, ...rest], rule: `reinvoked.${version}` }] : [];
}

/** The API server sends an entry one version of the object, and says nothing of which rule's conditions it met. */
function groupsOf(rules: readonly ActiveRule[]): Group[] {
  const shared: (Group & { versions: readonly string[] })[] = [];
  const own: Group[] = [];
  for (const rule of rules) {
    if (rule.conditions === "api-server" && rule.matchConditions.length > 0) {
      own.push({ rules: [rule], rule: rule.name });
      continue;
    }
    const { versions } = rule.resource;
    const group = shared.find((one) => isWildcard(rule) || commonVersions([one.versions, versions]).length > 0);
    if (group) {
      group.rules.push(rule);
      group.versions = commonVersions([group.versions, versions]);
    } else shared.push({ rules: [rule], versions, version: shared.length > 0 ? versions[0] : undefined });
  }
  return [...shared, ...own];
}

function pathsOf({ rules, rule, version }: Group, config: Config): AdmissionPath[] {
  const byPolicy = byFailurePolicy(rules);
  const [{ phase, resource, subresource }] = rules;
  const target = targetOf(rules[0]);
  const hasDigest = !rule && (version !== undefined || rules.some(({ plainPath }) => !plainPath));
  const resourceName = isWildcard(rules[0]) ? [WILDCARD] : [subresource, resource.plural, resource.group];

  return byPolicy.map(([policy, members]) => {
    const webhook = webhookFor(members, policy, config);
    const names = members.map(({ name }) => name);
    const path = formatPath({
      target,
      rule,
      digest: hasDigest ? digestOf([names, webhook]) : undefined,
      // Two validating entries may both run a rule at no harm, so their digests need not say which is which.
      policy: byPolicy.length > 1 && (!hasDigest || phase === "mutate") ? policy : undefined,
    });
    const failOpen = policy === "Ignore" && (hasDigest || byPolicy.length > 1) && "fail-open";
    const sort = rule ? "rules" : hasDigest && !failOpen && "shared";
    const name = [rule, version, ...resourceName, sort, failOpen, phase, "gatehouse.dev"].filter(Boolean).join(".");
    const probe = probeOf(members.find(canBeDryRun) ?? members[0], config);
    return { entry: { name, phase, path, rules: names, webhook, probe }, rules: members, otherRules: [] };
  });
}

/** Any other operation needs a stored object to act on. */
const canBeDryRun = ({ probe }: ActiveRule) => probe.operation === "CREATE" && !probe.isPlaceholder;

function byFailurePolicy(rules: Rules): [FailurePolicy, Rules][] {
  // Rules with advisory conditions want the same few requests. One that only warns joins the others, to save a call.
  const advisory = rules.filter(({ conditions }) => conditions === "advisory");
  const allFailClosed =
    advisory.every(({ variants }) => variants.length === 1) &&
    advisory.some(({ variants }) => variants.some(failsClosed));
  const policiesOf = (rule: ActiveRule): FailurePolicy[] =>
    allFailClosed && rule.conditions === "advisory"
      ? ["Fail"]
      : (["Fail", "Ignore"] as const).filter((policy) => namespacesUnder(policy, rule) !== FALSE);

  const placed = rules.flatMap((rule) =>
    policiesOf(rule).map((policy, _, all) => ({
      policy,
      rule: all.length > 1 ? { ...rule, onlyUnder: policy } : rule,
    })),
  );
  return [...groupBy(placed, ({ policy }) => policy).values()].map((group) => [
    group[0].policy,
    group.map(({ rule }) => rule) as Rules,
  ]);
}

/** The API server calls no further mutating entry once one has refused, so a mutator's refusal stands alone. */
function otherRulesOf(path: AdmissionPath, paths: readonly AdmissionPath[]): ActiveRule[] {
  if (path.entry.phase === "mutate") return [];
  const sent = path.entry.webhook.rules.flatMap(({ apiVersions }) => apiVersions);
  return paths
    .flatMap((other) => (other === path ? [] : other.rules))
    .filter(({ variants }) => variants.some(({ mode }) => mode === "enforce"))
    .filter((rule) => isWildcard(rule) || commonVersions([sent, rule.resource.versions]).length === sent.length);
}
