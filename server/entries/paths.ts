// Lays the rules out in entries. There are two layouts, and a replica serves the paths of both.
import { createHash } from "node:crypto";
import { FALSE } from "../cel/compose.ts";
import type { Config } from "../config/schema.ts";
import type { ActiveRule, RuleDescription } from "../engine/active-rule.ts";
import { resourceName } from "../kube/object.ts";
import { groupBy } from "../support/collections.ts";
import { SHARED_PREFIX, type Entry, type FailurePolicy } from "./entry.ts";
import { failsClosed, namespacesUnder } from "./failure-policy.ts";
import { commonVersions, probeOf, webhookFor } from "./webhook-settings.ts";

/** One webhook entry, with every rule that runs there. */
export interface AdmissionPath {
  entry: Entry;
  rules: readonly ActiveRule[];
  /** The rules that other entries run on the same write. A refusal lists their violations too. */
  siblings: readonly ActiveRule[];
  /** Set where these rules answer for another rule set's entry, whose conditions were not theirs. */
  isStandIn?: true;
}

type Rules = [ActiveRule, ...ActiveRule[]];

/** One phase of one resource, such as `/validate/pods`. */
export function targetOf({
  phase,
  resource,
  subresource,
}: Pick<RuleDescription, "phase" | "resource" | "subresource">): string {
  return `/${[phase, resourceName(resource), subresource].filter(Boolean).join("/")}`;
}

/** The built-in rules share an entry, and every other rule has its own. Every release serves these paths. */
export function separatePaths(rules: readonly ActiveRule[], config: Config): AdmissionPath[] {
  const groups = groupBy(rules, (rule) => targetOf(rule) + (rule.plainPath ? "" : ` ${rule.name}`));
  return [...groups.values()].flatMap((group) => pathsOf(group, config, "separate"));
}

/** All rules on a resource share an entry for each failure policy, so that a write makes one call. */
export function sharedPaths(rules: readonly ActiveRule[], config: Config): AdmissionPath[] {
  return [...groupBy(rules, targetOf).values()].flatMap((all) => {
    const sharing: ActiveRule[] = [];
    // Only the API server can evaluate a module's conditions, and it sends one version of the object.
    for (const rule of all) {
      const hasOwnConditions = rule.conditions === "api-server" && rule.matchConditions.length > 0;
      if (!hasOwnConditions && commonVersions([...sharing, rule]).length > 0) sharing.push(rule);
    }
    const isShared = sharing.some(({ plainPath }) => !plainPath);
    const paths = [
      ...(isShared ? pathsOf(sharing as Rules, config, "shared") : []),
      ...separatePaths(isShared ? all.filter((rule) => !sharing.includes(rule)) : all, config),
    ];
    return paths.map((path) => ({ ...path, siblings: siblingsOf(path, paths) }));
  });
}

/** A mutating entry that fails is the only one that the API server has called. */
function siblingsOf(path: AdmissionPath, paths: readonly AdmissionPath[]): ActiveRule[] {
  if (path.entry.phase === "mutate") return [];
  const sent = path.entry.webhook.rules.flatMap(({ apiVersions }) => apiVersions);
  return paths
    .flatMap((other) => (other === path ? [] : other.rules))
    .filter(({ variants }) => variants.some(({ mode }) => mode === "enforce"))
    .filter(({ resource }) => sent.every((version) => resource.versions.includes(version)));
}

function pathsOf(rules: Rules, config: Config, layout: "separate" | "shared"): AdmissionPath[] {
  const groups = byFailurePolicy(rules);
  return groups.map(([policy, members]) => {
    const [first] = members;
    const { phase, resource, subresource } = first;
    const webhook = webhookFor(members, policy, config);
    const names = members.map(({ name }) => name);
    const own = layout === "separate" && !first.plainPath ? first.name : undefined;
    const failOpen = policy === "Ignore" && (layout === "shared" || groups.length > 1) && "fail-open";
    const group = own ? "rules" : layout === "shared" && !failOpen && "shared";
    const name = [own, subresource, resource.plural, resource.group, group, failOpen, phase, "gatehouse.dev"];
    const separatePath = ["", phase, failOpen, own && `rules/${own}`, resourceName(resource), subresource];
    const path =
      layout === "shared"
        ? `${SHARED_PREFIX}${digestOf([names, webhook])}${targetOf(first)}`
        : `/${separatePath.filter(Boolean).join("/")}`;
    // Only a create can be dry-run without an object to act on.
    const probe = probeOf(members.find((rule) => rule.probe.operation === "CREATE") ?? first, config);
    const entry = { name: name.filter(Boolean).join("."), phase, path, rules: names, webhook, probe };
    return { entry, rules: members, siblings: [] };
  });
}

/** A shared path changes whenever its entry does, so a probe's evidence shows that an API server has the new entry. */
const digestOf = (value: unknown) => createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 8);

/** The part of a path that stays the same from one rule set to the next. */
export const withoutDigest = (path: string) => path.replace(/^\/shared\/[^/]*/, "/shared");

function byFailurePolicy(rules: Rules): [FailurePolicy, Rules][] {
  // Built-in rules want the same few requests, so one that only warns rides with the others and saves a call.
  const builtIn = rules.filter(({ conditions }) => conditions === "advisory");
  const ride =
    builtIn.every(({ variants }) => variants.length === 1) &&
    builtIn.some(({ variants }) => variants.some(failsClosed));
  const policiesOf = (rule: ActiveRule): FailurePolicy[] =>
    ride && builtIn.includes(rule)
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
