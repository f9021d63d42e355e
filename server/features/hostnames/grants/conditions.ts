import { printable } from "../../../support/text.ts";
import type { Conflict } from "../model/conflict.ts";
import type { Condition } from "../model/domain.ts";
import type { DomainRecord } from "./records.ts";
import type { Answer, TxtRecord } from "./txt.ts";

// Everything that a Domain's status and Events can say. No message names another namespace, or a name that it holds.

export type StatusCondition = Pick<Condition, "type" | "status" | "reason" | "message">;

const notReady = (reason: string, message: string): StatusCondition => ({
  type: "Ready",
  status: "False",
  reason,
  message,
});

export function granted(name: string): StatusCondition {
  const message = `This namespace holds ${name} and the names below it.`;
  return { type: "Ready", status: "True", reason: "Granted", message };
}

export function invalidName(problem: { message: string; remedy: string }): StatusCondition {
  return notReady("InvalidName", printable(`${problem.message} ${problem.remedy}`));
}

export function duplicate({ name, object }: DomainRecord): StatusCondition {
  return notReady(
    "Duplicate",
    `Domain ${object.metadata.name} already holds ${name} here. Edit it, and delete this one.`,
  );
}

export function inConflict({ name, namespace }: DomainRecord, { relation, claim }: Conflict): StatusCondition {
  if (claim.state === "Releasing") {
    return notReady(
      "AwaitingRelease",
      `${name} overlaps a name that another namespace has given up. It is released a few minutes after that, ` +
        `once no object uses it. This Domain is then decided again.`,
    );
  }
  switch (relation) {
    case "same":
      return notReady(
        "NameTaken",
        `${name} is taken. Choose another, or ask its holder to add ${namespace} to sharedWith.`,
      );
    case "below":
      return notReady(
        "NotDelegated",
        `${name} is below a name that is taken. Ask its holder to add ${namespace} to delegateTo.`,
      );
    case "above":
      return notReady(
        "CoversTakenName",
        `A name below ${name} is taken. Create Domains for the longer names that you need.`,
      );
  }
}

export function hostInUse(name: string): StatusCondition {
  return notReady(
    "HostInUse",
    `Another namespace already serves a hostname within ${name}. Claim a longer name, or ask a cluster ` +
      `administrator to grant this one or to have the hostname removed.`,
  );
}

const describe = ({ name, value }: TxtRecord) => `the TXT record ${name} with the value "${value}"`;

export const isFailedProof = (said?: StatusCondition) =>
  said?.reason === "ProofMissing" || said?.reason === "LookupFailed";

export function unproven(record: TxtRecord, answer: Answer | undefined): StatusCondition {
  if (answer === "missing") {
    return notReady("ProofMissing", `Create ${describe(record)}. It is looked up again at least every 5 minutes.`);
  }
  if (answer === "failed") {
    const remedy = "Check the zone's name servers. The lookup is repeated at least every 5 minutes.";
    return notReady("LookupFailed", `DNS gave no answer when asked for ${describe(record)}. ${remedy}`);
  }
  return notReady("Verifying", `Waiting for DNS. Create ${describe(record)} if you have not yet.`);
}

export function verified(record: TxtRecord): StatusCondition {
  const message = `Found ${describe(record)}. Keep it: it is checked daily, and needed after a restore.`;
  return { type: "Verified", status: "True", reason: "ProofFound", message };
}

export function lapsed(record: TxtRecord): StatusCondition {
  const message = `Create ${describe(record)}. The name stays yours without it, but would not survive a restore.`;
  return { type: "Verified", status: "False", reason: "ProofLapsed", message };
}
