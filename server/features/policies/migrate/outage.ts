// What becomes of each policy's writes with every replica down.
import { ANY } from "../../../entries/wildcard.ts";
import { keyOf } from "../../../kube/object.ts";
import { operationsOf } from "../../../rules/matches.ts";
import type { Match } from "../../../rules/rule.ts";
import type { Policy, PolicyRule } from "../policy.ts";
import { describeSkip } from "../skips/describe.ts";
import type { Outage } from "./plan.ts";

const failsClosed = ({ mode, onError, onlyInAudits }: PolicyRule) =>
  mode === "enforce" && onError === "refuse" && !onlyInAudits;

/** One for each policy. */
export function outagesOf(policies: readonly Policy[]): Outage[] {
  const all = policies.map((policy) => {
    const rules = policy.rules.filter((rule) => failsClosed(rule) && rule.match.length > 0);
    const calling = rules.flatMap((rule) => {
      const skip = describeSkip(policy, rule);
      return skip.skips === "compliant" ? [] : { ...skip, match: rule.match };
    });
    return { policy, rules, calling };
  });
  return all.map(({ policy, rules, calling }) => {
    const matches = rules.flatMap(({ match }) => match);
    const isShared = (match: Match) => matches.some((own) => overlap(own, match));
    const blockers = all.filter(
      (other) => !other.policy.namespace && other.calling.some(({ match }) => match.some(isShared)),
    );
    const ofCalling = calling.some(({ skips }) => skips === "none") ? "none" : "left-out";
    return {
      survive: rules.length === 0 ? "all" : calling.length === 0 ? "compliant" : ofCalling,
      reasons: [...new Set(calling.map(({ reason }) => reason))],
      heldUpBy: blockers.flatMap(({ policy: other }) => (other === policy ? [] : `${other.kind} ${keyOf(other)}`)),
    };
  });
}

function overlap(a: Match, b: Match): boolean {
  const fit = (one = "", other = "") => one === other || one === ANY || other === ANY;
  return (
    fit(a.resource.plural, b.resource.plural) &&
    fit(a.resource.group, b.resource.group) &&
    fit(a.subresource, b.subresource) &&
    operationsOf(a).some((operation) => operationsOf(b).includes(operation))
  );
}
