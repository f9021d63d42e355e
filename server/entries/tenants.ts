// Tenants' rules. However many there are, they share one entry for each phase and failure policy, which selects their
// namespaces by name. It holds only the names of namespaces and of served resources, and nothing that a tenant wrote.
import { anyOf } from "../cel/compose.ts";
import type { Config } from "../config/schema.ts";
import type { ActiveRule } from "../engine/active-rule.ts";
import { OPERATIONS, type AdmissionRequest } from "../kube/admission-review.ts";
import { NAME_LABEL } from "../kube/matching.ts";
import { apiVersionOf, resource as describe } from "../kube/object.ts";
import { groupBy } from "../support/collections.ts";
import { canBeParsed } from "./budget.ts";
import type { Entry, FailurePolicy, Phase, WebhookSettings } from "./entry.ts";
import { exemptByName } from "./exemptions.ts";
import { failurePolicyIn } from "./failure-policy.ts";
import type { AdmissionPath } from "./layout.ts";
import { digestOf, formatPath } from "./paths.ts";
import { CALL_SETTINGS } from "./webhook-settings.ts";
import { writtenBy, type Matched } from "./wildcard.ts";

/** No resource has this name: only the core group's have no dot, and none of those has a dash. */
export const TENANTS = "tenant-rules";

const WANTED_BY_TENANT = "gatehouse.dev/wanted-by-the-namespace";

const WRITTEN =
  'request.resource.group + "/" + request.resource.resource + "/" + (has(request.subResource) ? request.subResource : "")';

const keyOf = ({ resource, subresource = "" }: Matched) => `${resource.group}/${resource.plural}/${subresource}`;

const PROBE: Entry["probe"] = {
  resource: describe("*/*", "*", { plural: "*", clusterScoped: true }),
  operation: "CREATE",
  object: { apiVersion: "*/*", kind: "*", metadata: { name: "gatehouse-probe" } },
  isPlaceholder: true,
};

export const tenantTarget = (phase: Phase) => `/${phase}/${TENANTS}`;

const policyOf = (rule: ActiveRule) => failurePolicyIn(rule, rule.tenant ?? "");

/** The rules must have no wildcard, and all read a resource at the same version. */
export function layOutTenants(rules: readonly ActiveRule[], config: Config): AdmissionPath[] {
  const byPolicy = groupBy(rules, policyOf);
  return [...byPolicy.values()].map((members) => {
    const [{ phase }] = members;
    const policy = policyOf(members[0]);
    const webhook = webhookFor(members, policy, config);
    const path = formatPath({ target: tenantTarget(phase), digest: digestOf(webhook), policy });
    const name = [TENANTS, "shared", policy === "Ignore" && "fail-open", phase, "gatehouse.dev"].filter(Boolean);
    const names = [...new Set(members.map((rule) => rule.name))];
    const entry = { name: name.join("."), phase, path, rules: names, webhook, probe: PROBE };
    return { entry, rules: members, otherRules: [] };
  });
}

const indexes = new WeakMap<readonly ActiveRule[], Map<string, ActiveRule[]>>();

/** Those of the rules that are for the request's namespace and resource. */
export function tenantRulesFor(rules: readonly ActiveRule[], request: AdmissionRequest): ActiveRule[] {
  const index = indexes.get(rules) ?? groupBy(rules, (rule) => `${rule.tenant} ${keyOf(rule)}`);
  indexes.set(rules, index);
  return index.get(`${request.namespace} ${keyOf(writtenBy(request))}`) ?? [];
}

/** It is never reinvoked, since one tenant's wish for that would run another's mutator twice. */
function webhookFor(rules: readonly ActiveRule[], failurePolicy: FailurePolicy, config: Config): WebhookSettings {
  const byNamespace = groupBy(rules, ({ tenant = "" }) => tenant);
  return {
    rules: matchesOf(rules),
    failurePolicy,
    ...CALL_SETTINGS,
    namespaceSelector: {
      matchExpressions: [
        exemptByName(config),
        { key: NAME_LABEL, operator: "In", values: [...byNamespace.keys()].toSorted() },
      ],
    },
    matchConditions: [{ name: WANTED_BY_TENANT, expression: wantedBy(byNamespace) }],
  };
}

const operationsOf = (rules: readonly ActiveRule[]) =>
  OPERATIONS.filter((operation) => rules.some(({ operations }) => operations.includes(operation)));

const sorted = <T>(groups: Map<string, T>) => [...groups].toSorted(([a], [b]) => (a < b ? -1 : 1));

function matchesOf(rules: readonly ActiveRule[]): WebhookSettings["rules"] {
  return sorted(groupBy(rules, ({ resource }) => apiVersionOf(resource))).map(([, members]) => {
    const [{ resource: first }] = members;
    const names = members.map(({ resource, subresource }) => [resource.plural, subresource].filter(Boolean).join("/"));
    return {
      apiGroups: [first.group],
      apiVersions: [first.versions[0]],
      resources: [...new Set(names)].toSorted(),
      operations: operationsOf(members),
      scope: "Namespaced",
    };
  });
}

/**
 * CEL for the writes that each namespace's own rules match, so that one tenant's match is not another's call.
 * Where that is too long, the namespaces that match the most are called for all that the entry matches.
 */
function wantedBy(byNamespace: Map<string, ActiveRule[]>): string {
  const wants = sorted(byNamespace).map(([namespace, rules]) => {
    const operations = sorted(groupBy(rules, keyOf)).map(([key, members]) => [key, operationsOf(members)]);
    return { namespace, table: JSON.stringify(Object.fromEntries(operations)) };
  });
  const alike = [...groupBy(wants, ({ table }) => table)]
    .toSorted(([a], [b]) => a.length - b.length)
    .map(([table, members]) => ({ table, names: members.map(({ namespace }) => namespace) }));
  const isIn = (names: string[]) => `request.namespace in ${JSON.stringify(names)}`;

  for (let count = alike.length; count > 0; count = Math.floor(count * 0.9)) {
    const exact = alike.slice(0, count);
    const others = alike.slice(count).flatMap(({ names }) => names);
    const terms = exact.map(({ table, names }) => `${isIn(names)} && request.operation in ${table}[?key].orValue([])`);
    const expression = `[${WRITTEN}].all(key, ${anyOf(others.length > 0 && isIn(others), ...terms)})`;
    if (canBeParsed(expression)) return expression;
  }
  return "true";
}
