// A Domain that visibly cannot be granted is refused at once, rather than left to wait.
// This is a courtesy: the controller alone decides, and it sees the races that this rule cannot.
import { defineRule } from "../../../rules/define.ts";
import type { Violation } from "../../../rules/rule.ts";
import { conflicts, delegatesTo, type Conflict } from "../model/conflict.ts";
import { isDnsName } from "../model/names.ts";
import { DOMAINS } from "../model/resources.ts";
import { HostnameState } from "../model/state.ts";
import { domain } from "./shared/samples.ts";

const PROBED = "conflict.gatehouse-probe.invalid";

export const domainConflict = defineRule({
  name: "domain-conflict",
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
    for (const conflict of conflicts(state.claims, { name, namespace }, config.platformNamespaces)) {
      if (isLasting(conflict, namespace, state)) return [{ ...at, ...explain(conflict, namespace) }];
    }
    return [];
  },
});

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
