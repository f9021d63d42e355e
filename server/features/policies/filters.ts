// `policies.filters`. They only take writes away from a policy, so a skip that is made from its text stays sound.
import { AUDITOR } from "../../audit/user.ts";
import type { Config } from "../../config/schema.ts";
import { placeIn } from "../../config/source.ts";
import { compileCondition, meets } from "../../engine/match-conditions.ts";
import type { AdmissionRequest } from "../../kube/admission-review.ts";
import type { Resource } from "../../kube/object.ts";
import { selects } from "../../kube/selectors.ts";
import type { MatchCondition } from "../../rules/rule.ts";
import { memoizedLast, memoizedWeakly } from "../../support/collections.ts";
import { messageOf, UsageError } from "../../support/errors.ts";
import { printable } from "../../support/text.ts";
import { parseKindSelector, selectsRequest } from "./classic/kind-selectors.ts";
import { matchesWildcard } from "./classic/wildcard.ts";
import type { Filters } from "./config.ts";
import type { Policy, PolicyRule } from "./policy.ts";

type Test = (request: AdmissionRequest) => boolean;

export function withFilters(policy: Policy, { policies: { filters } }: Config, served: readonly Resource[]): Policy {
  // The API server enforces its own policies, and knows nothing of these filters.
  if (!filters || policy.kind.endsWith("AdmissionPolicy")) return policy;
  const { isFilteredResource, isFilteredWrite } = testsOf(filters)(served);
  return {
    ...policy,
    rules: policy.rules.map((rule) => unless(isFilteredWrite, rule)),
    // A synchronized object goes when its trigger stops matching, which must not depend on who wrote that last.
    background: policy.background.map((rule) => unless(isFilteredResource, rule)),
  };
}

function unless<Rule extends Pick<PolicyRule, "judge">>(isFiltered: Test, rule: Rule): Rule {
  const judge: PolicyRule["judge"] = (request, world) =>
    isFiltered(request) ? { result: "unmatched" } : rule.judge(request, world);
  return { ...rule, judge };
}

/** Every policy shares them, so that a write is tested once. */
const testsOf = memoizedWeakly((filters: Filters) =>
  memoizedWeakly((served: readonly Resource[]) => {
    const { resourceFilters = [], objectSelector, matchConditions = [] } = filters;
    const tests = resourceFilters.map((filter) => resourceTest(filter, served));
    const isFilteredResource: Test = (request) => tests.some((test) => test(request));
    const isSelected: Test = ({ object, oldObject }) =>
      !objectSelector || [object, oldObject].some((one) => one && selects(objectSelector, one.metadata?.labels));
    const isFilteredWrite: Test = memoizedLast(
      (request) =>
        // Kyverno's background scans do not heed the filters either.
        request.userInfo?.username !== AUDITOR.username &&
        (isFilteredResource(request) ||
          isExcludedUser(filters, request) ||
          !isSelected(request) ||
          (matchConditions.length > 0 && !meets(matchConditions, request, true))),
    );
    return { isFilteredResource, isFilteredWrite };
  }),
);

/** A part that is left out matches only an empty one. */
export function partsOf(filter: string) {
  const [kind = "", namespace = "", name = ""] = filter.slice(1, -1).split(",");
  return { kind, namespace, name };
}

function resourceTest(filter: string, served: readonly Resource[]): Test {
  const { kind, namespace, name } = partsOf(filter);
  const selector = parseKindSelector(kind);
  return (request) => {
    const isNamespace = request.resource?.resource === "namespaces" && !request.resource.group;
    const isNamed =
      (matchesWildcard(namespace, request.namespace ?? "") && matchesWildcard(name, request.name ?? "")) ||
      (isNamespace && matchesWildcard(namespace, request.name ?? ""));
    if (!isNamed || !selector) return false;
    // Unlike a policy on Pods, a filter on Pods does not take in their ephemeral containers.
    return (
      matchesWildcard(selector.subresource, request.subResource ?? "") && selectsRequest(selector, request, served)
    );
  };
}

/** An entry that starts with `!` names users who are judged, whatever the other entries say. */
function isExcludedUser({ excludeGroups = [], excludeUsernames = [] }: Filters, { userInfo }: AdmissionRequest) {
  const { username = "", groups = [] } = userInfo ?? {};
  const fits = (names: readonly string[]) => (entry: string) =>
    names.some((name) => matchesWildcard(entry.replace(/^!\s*/, ""), name));
  const entries = [...excludeUsernames.filter(fits([username])), ...excludeGroups.filter(fits(groups))];
  return entries.length > 0 && !entries.some((entry) => entry.startsWith("!"));
}

/** Why a replica cannot evaluate the condition, if it cannot. */
export function conditionFault({ expression }: MatchCondition): string | undefined {
  try {
    const asksAuthorizer = compileCondition(expression).uses.libraries.has("authorizer");
    return asksAuthorizer ? "only the API server can ask the authorizer" : undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** It throws a UsageError, since a condition that always fails would never leave a write out. */
export function checkFilters(config: Config): void {
  for (const [index, condition] of (config.policies.filters?.matchConditions ?? []).entries()) {
    const fault = conditionFault(condition);
    const path = ["policies", "filters", "matchConditions", index];
    if (fault) throw new UsageError(printable(`${placeIn(config, path)}: ${fault}`));
  }
}
