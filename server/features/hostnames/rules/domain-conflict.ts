// A Domain that visibly cannot be granted is refused at once, rather than left to wait.
// This is a courtesy: the controller alone decides, and it sees the races that this rule cannot.
import { defineRule } from "../../../rules/define.ts";
import type { Violation } from "../../../rules/rule.ts";
import { conflicts, delegatesTo, type Conflict } from "../model/conflict.ts";
import { delegatorOf, delegatorOfClaim, grantedAbove, isOwnDelegation } from "../model/delegation.ts";
import { compact } from "../model/domain.ts";
import { hostInTheWay, type Request } from "../model/in-use.ts";
import { isDnsName } from "../model/names.ts";
import { DOMAINS } from "../model/resources.ts";
import { HostnameState } from "../model/state.ts";
import { domain } from "./shared/samples.ts";

const PROBED = "conflict.gatehouse-probe.invalid";

export const domainConflict = defineRule({
  name: "domain-conflict",
  severity: "low",
  category: "Hostnames",
  excusable: false,
  match: [{ resource: DOMAINS, operations: ["CREATE"] }],
  probe: { object: domain(PROBED), state: [domain(PROBED, "another-namespace")] },

  validate({ metadata, spec }, context) {
    const state = context.state.of(HostnameState);
    const { namespace, config } = context;
    const name = spec?.domainName ?? "";
    if (!isDnsName(name)) return [];
    const at = { field: "spec.domainName", value: name, awaitsDomain: name };

    const twin = state.domains.named(name).find((it) => it.namespace === namespace && it.objectName !== metadata.name);
    if (twin) {
      const message = `Domain "${twin.objectName}" in this namespace already claims this name.`;
      return [{ ...at, code: "duplicate", message, remedy: "Edit that Domain instead." }];
    }

    if (state.claims.get(name)?.namespace === namespace) return [];
    const { platformNamespaces } = config;
    const request = { name, namespace, sharedWith: compact(spec?.sharedWith), delegateTo: compact(spec?.delegateTo) };
    for (const conflict of conflicts(state.claims, request, platformNamespaces)) {
      if (isOwnDelegation(conflict, request, state)) continue;
      if (awaitsDelegate(conflict, request, delegatorOf(metadata), state)) continue;
      if (isLasting(conflict, namespace, state)) return [{ ...at, ...explain(conflict, namespace) }];
    }

    const { claims, domains, uses } = state;
    const mustProve = () => config.domains.verification === "DNS" && !grantedAbove(name, claims);
    return hostInTheWay(request, { claims, domains, uses, platformNamespaces }, mustProve)
      ? [{ ...at, ...IN_USE }]
      : [];
  },
});

/** Only `check` gives this. A replica watches no routes, and leaves it to the controller. */
const IN_USE = {
  code: "host-in-use",
  message: "Another namespace already serves a hostname within this name.",
  remedy: "Claim a longer name, or ask a cluster administrator to grant this one.",
};

/** In a restore, the Domain that links two others by delegation may come after both. */
function awaitsDelegate(
  { relation, claim }: Conflict,
  request: Request,
  delegatedBy: string | undefined,
  state: HostnameState,
): boolean {
  if (relation === "same") return false;
  const [upper, link] = relation === "below" ? [claim, delegatedBy] : [request, delegatorOfClaim(claim, state)];
  return link !== undefined && delegatesTo(upper, link);
}

/** A claim follows its Domain with a delay, so one whose Domain has gone, or now delegates, is about to give way. */
function isLasting({ claim, relation }: Conflict, claimant: string, { domains }: HostnameState): boolean {
  const holder = domains.named(claim.name).find(({ namespace }) => namespace === claim.namespace);
  if (claim.state !== "Granted" || !holder) return false;
  return relation !== "below" || !delegatesTo(holder, claimant);
}

function explain({ relation }: Conflict, namespace: string): Pick<Violation, "code" | "message" | "remedy"> {
  switch (relation) {
    case "same":
      return {
        code: "taken",
        message: "This name is taken by another namespace.",
        remedy: `Choose another name, or ask its owner to add "${namespace}" to their Domain's sharedWith.`,
      };
    case "below":
      return {
        code: "not-delegated",
        message: "This name is below one that is taken by another namespace.",
        remedy: `Choose another name, or ask its owner to add "${namespace}" to their Domain's delegateTo.`,
      };
    case "above":
      return {
        code: "covers-taken",
        message: "This name is above one that is taken by another namespace.",
        remedy: "Claim the longer names that you need, or have a platform namespace claim this one.",
      };
  }
}
