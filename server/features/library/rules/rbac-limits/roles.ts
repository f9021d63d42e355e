import { createHash } from "node:crypto";
import { kinds, type k8s, type RuleContext, type Violation } from "../../../../api.ts";
import { allOf, anyOf, every, literal, present, valueAt } from "../../shared/cel.ts";
import { aggregates, aggregatorsOf, broadRolesAmong, type State } from "./broad-roles.ts";
import { CLUSTER_INFO, isClusterInfoRole, READS_CLUSTER_INFO } from "./kubeadm.ts";

const LISTS = ["apiGroups", "resources", "verbs", "nonResourceURLs"] as const;
const ESCALATING_VERBS = ["escalate", "bind", "impersonate"];

/** Searching a name costs by its length. Four full lists of these in each of 64 rules come to under half of the cost limit. */
const LONGEST_NAME = 100;

/** Each rule of an update is compared with this many stored ones. Past them, only one that is unchanged is excused. */
const MOST_COMPARED = 200;

export function* checkRole(role: k8s.V1ClusterRole, context: RuleContext<k8s.V1ClusterRole, unknown>) {
  const { kind, namespace, oldObject, state } = context;
  if (role.aggregationRule) yield* checkAggregation(role, state);
  if (isClusterInfoRole(role, namespace)) yield* checkClusterInfoRole(role);

  let stored: Grant[] | undefined;
  let aggregators: string[] | undefined;
  for (const [index, rule] of (role.rules ?? []).entries()) {
    let scopes: string[] | undefined;
    for (const violation of checkRule(rule, index)) {
      // An old wildcard stays excused only as long as its rule grants nothing new, and no further role takes it in.
      stored ??= (oldObject?.rules ?? []).slice(0, MOST_COMPARED).map(grantOf);
      aggregators ??= kind === "ClusterRole" && role.metadata?.labels ? aggregatorsOf(role, state) : [];
      scopes ??= isGrantedBy(stored, rule) ? aggregators : [digestOf(rule), ...aggregators];
      yield { ...violation, scopes };
    }
  }
}

function* checkAggregation(role: k8s.V1ClusterRole, state: State): Generator<Violation> {
  const others = state.list(kinds.ClusterRole).filter(({ metadata }) => metadata?.name !== role.metadata?.name);
  const taken = [...broadRolesAmong(others)].filter((broad) => aggregates(role, broad));
  const scopes = taken.length > 0 ? aggregatorsOf(role, state) : [];
  for (const name of new Set(taken.map(({ metadata }) => metadata?.name))) {
    yield {
      code: "aggregation",
      field: "aggregationRule.clusterRoleSelectors",
      value: name,
      scopes,
      message: "This takes in a role that reaches every resource, or lets its holder gain any right.",
      remedy: "Select a label that only the intended roles have.",
    };
  }
}

function* checkClusterInfoRole({ rules }: k8s.V1ClusterRole): Generator<Violation> {
  const isNeeded = grantOf(READS_CLUSTER_INFO);
  for (const [index, rule] of (rules ?? []).entries()) {
    if (isNeeded(rule)) continue;
    yield {
      code: "anonymous",
      field: `rules[${index}]`,
      value: rule,
      message: "kubeadm grants this role to anyone who can reach the API server.",
      remedy: "Let it only get the ConfigMap cluster-info.",
    };
  }
}

// `*/scale` is that subresource of every resource. `/healthz/*` is only a folder of URLs.
const isWildcard = (item: string) => item === "*" || item === "/*" || item.startsWith("*/");

function* checkRule(rule: k8s.V1PolicyRule, index: number): Generator<Violation> {
  for (const list of LISTS) {
    for (const [position, value] of (rule[list] ?? []).entries()) {
      const at = () => ({ field: `rules[${index}].${list}[${position}]`, value });
      if (isWildcard(value)) {
        const message = "A wildcard also grants whatever is added to the cluster later.";
        yield { ...at(), code: "wildcard", message, remedy: `List the ${list} that are needed.` };
      } else if (list === "verbs" && ESCALATING_VERBS.includes(value)) {
        const message = "This verb lets its holder gain rights that it was not given.";
        yield { ...at(), code: "escalation", message, remedy: "Remove it, and grant those rights directly." };
      }
    }
  }
}

/** Whether a rule grants all that another does. */
type Grant = (other: k8s.V1PolicyRule) => boolean;

function grantOf(rule: k8s.V1PolicyRule): Grant {
  const lists = LISTS.map((list) => ({ list, items: new Set(rule[list]) }));
  const names = new Set(rule.resourceNames);
  // A rule without names grants them all.
  const hasNames = (wanted: string[] = []) =>
    names.size === 0 || (wanted.length > 0 && wanted.every((name) => names.has(name)));
  return (other) =>
    hasNames(other.resourceNames ?? undefined) &&
    lists.every(({ list, items }) => items.has("*") || (other[list] ?? []).every((item) => items.has(item)));
}

function isGrantedBy(grants: readonly Grant[], rule: k8s.V1PolicyRule): boolean {
  if (grants.length === 0) return false;
  // Without its repeats, a list cannot be walked far for each of many grants.
  const lists = [...LISTS, "resourceNames" as const].map((list) => [list, [...new Set(rule[list])]]);
  const distinct = Object.fromEntries(lists) as k8s.V1PolicyRule;
  return grants.some((grant) => grant(distinct));
}

const digestOf = (rule: k8s.V1PolicyRule) => createHash("sha256").update(JSON.stringify(rule)).digest("base64url");

const isPlain = (list: string) =>
  allOf(
    `x.size() <= ${LONGEST_NAME}`,
    list === "nonResourceURLs" ? '!(x in ["*", "/*"]) && !x.startsWith("*")' : '!x.contains("*")',
    list === "verbs" && `!(x in ${literal(ESCALATING_VERBS)})`,
  );

export const ROLE_IS_PLAIN = allOf(
  `!${present("object.aggregationRule")}`,
  `${valueAt("object.metadata.name", '""')} != ${literal(CLUSTER_INFO)}`,
  // The API server sends a role without rules as `rules: null`.
  anyOf(
    `${valueAt("object.rules", "null")} == null`,
    every("object.rules", "v", allOf(...LISTS.map((list) => every(`v.${list}`, "x", isPlain(list))))),
  ),
);
