// Any pod can reach a replica. One that has no token gets only answers that say nothing of the cluster.
import type { ActiveRule } from "../engine/active-rule.ts";
import type { Decision } from "../engine/decision.ts";
import { decide } from "../engine/engine.ts";
import { RULE_EXCEPTIONS } from "../engine/exception.ts";
import type { AdmissionPath } from "../entries/layout.ts";
import { resourceName } from "../kube/object.ts";
import type { State } from "../rules/state.ts";
import type { CurrentRuleSet } from "../ruleset/current.ts";
import type { LoadedRuleSet } from "../ruleset/load.ts";
import type { Received } from "./decider.ts";
import { HttpError } from "./transport/http-error.ts";

const refusal = () =>
  new HttpError(
    401,
    "this verdict may depend on the cluster, so only the API server gets it. Use a server-side dry run",
  );

/** Decides as if there were no RuleExceptions, or throws a 401 if a rule reads anything but the request. */
export async function decideForOutsider(
  { rules, isOutdated }: AdmissionPath,
  received: Received,
  current: CurrentRuleSet<LoadedRuleSet>,
): Promise<Decision> {
  const readers = rules.flatMap((rule) => [rule, ...(rule.podMutators ?? [])]);
  if (hasUsersRule(readers, current)) throw refusal();

  // A rule may catch the error, so the attempt is what counts.
  let hasRead = false;
  function refuse(): never {
    hasRead = true;
    throw refusal();
  }
  const state: State = {
    get: refuse,
    live: refuse,
    of: refuse,
    list: (kind) => (resourceName(kind) === resourceName(RULE_EXCEPTIONS) ? [] : refuse()),
  };
  const decision = await decide(rules, { ...received, state, fetch: refuse, checkConditions: isOutdated });
  if (hasRead) throw refusal();
  return decision;
}

/** A module can read without `state`, or keep what it read for another review. A revision is itself in the cluster. */
function hasUsersRule(rules: readonly ActiveRule[], { value, revisions }: CurrentRuleSet<LoadedRuleSet>): boolean {
  const users = [...(value.workers?.rules ?? []), ...[...revisions.values()].flatMap((revision) => revision.rules)];
  const names = new Set(users.map(({ name }) => name));
  return rules.some(({ name }) => names.has(name));
}
