import { isDeepStrictEqual } from "node:util";
import type { ClaimState, DomainClaim } from "../../hostnames/domain.ts";
import { hostRelyingOn } from "../../hostnames/in-use.ts";
import { lineage } from "../../hostnames/names.ts";
import { mayUse } from "../../hostnames/ownership.ts";
import type { Use } from "../../hostnames/use-index.ts";
import type { Outlook } from "./agenda.ts";
import { obstacleTo, obstacleToHeir, type Obstacle } from "./judge.ts";
import { conditionOf, isReady, type ClaimRecord, type DomainRecord } from "./records.ts";
import type { Situation } from "./situation.ts";
import * as verdicts from "./verdicts.ts";

/**
 * One write to a claim. The next step waits until the watch shows this one, and that is what makes a grant safe:
 * a cache that shows a pending claim holds every claim that was made before it.
 */
export type Step =
  | { action: "claim"; domain: DomainRecord }
  | { action: "grant" | "update" | "hand-over"; claim: ClaimRecord; domain: DomainRecord }
  | { action: "withdraw" | "release" | "delete"; claim: ClaimRecord };

export interface Plan extends Outlook {
  step?: Step;
  statuses: [DomainRecord, verdicts.Verdict[]][];
  /** Milliseconds until the name needs another look even if nothing changes. */
  again?: number;
  /** What keeps a released claim from being deleted. */
  heldBy?: Use;
}

/** What to do next about one name. */
export function planFor(name: string, situation: Situation): Plan {
  const claim = situation.claims.get(name);
  const domains = situation.domains.named(name).toSorted(bySeniority);
  if (!claim) return planUnclaimed(domains, situation);

  const own = domains.filter(({ namespace }) => namespace === claim.namespace);
  const holder = own.find(({ uid }) => uid === claim.object.spec.source?.uid) ?? own[0];
  if (claim.state === "Pending") return planPending(claim, holder, situation);
  if (!holder) {
    return claim.state === "Granted" ? take({ action: "release", claim }) : planReleasing(claim, domains, situation);
  }
  if (!isDeepStrictEqual(claim.object.spec, specFor(holder, "Granted"))) {
    return take({ action: "update", claim, domain: holder });
  }
  return planGranted(holder, domains, situation);
}

export function specFor({ namespace, uid, object }: DomainRecord, state: ClaimState): DomainClaim["spec"] {
  const { sharedWith, delegateTo } = object.spec;
  const source = { name: object.metadata.name, uid, generation: object.metadata.generation };
  return { namespace, state, source, ...(sharedWith && { sharedWith }), ...(delegateTo && { delegateTo }) };
}

function planUnclaimed(domains: DomainRecord[], situation: Situation): Plan {
  const obstacles: [DomainRecord, Obstacle][] = [];
  for (const domain of domains) {
    const obstacle = obstacleTo(domain, situation);
    if (!obstacle) return take({ action: "claim", domain });
    obstacles.push([domain, obstacle]);
  }
  return waitFor(obstacles);
}

function planPending(claim: ClaimRecord, domain: DomainRecord | undefined, situation: Situation): Plan {
  if (!domain) return take({ action: "withdraw", claim });
  const obstacle = obstacleTo(domain, situation);
  if (!obstacle) return take({ action: "grant", claim, domain });
  return obstacle.keepsClaim ? waitFor([[domain, obstacle]]) : take({ action: "withdraw", claim });
}

function planGranted(holder: DomainRecord, domains: DomainRecord[], situation: Situation): Plan {
  const others = domains.filter((domain) => domain !== holder);
  const plan = waitFor(others.map((domain) => [domain, shutOut(domain, situation, holder)]));
  plan.statuses.unshift([holder, [verdicts.granted(holder.name), ...verification(holder, situation)]]);
  return plan;
}

function planReleasing(claim: ClaimRecord, domains: DomainRecord[], situation: Situation): Plan {
  const obstacles = new Map(domains.map((domain) => [domain, shutOut(domain, situation)]));
  const again = situation.graceLeft(claim);
  if (again > 0) return { ...waitFor([...obstacles]), again };

  // A namespace that the name was shared with takes it over as it stands, so a name can move while it is served.
  for (const heir of domains.filter(({ namespace }) => mayUse(claim, namespace))) {
    const obstacle = obstacleToHeir(heir, situation);
    if (!obstacle) return take({ action: "hand-over", claim, domain: heir });
    obstacles.set(heir, obstacle);
  }

  const heldBy = hostRelyingOn(claim, situation);
  if (!heldBy) return take({ action: "delete", claim });
  const plan = waitFor([...obstacles]);
  return { ...plan, heldBy, dependsOn: [...plan.dependsOn, ...lineage(heldBy.name)] };
}

/** The obstacle to a Domain whose very name is held. */
function shutOut(domain: DomainRecord, { claims }: Situation, holder?: DomainRecord): Obstacle {
  if (domain.namespace === holder?.namespace) return { verdict: verdicts.duplicate(holder) };
  const claim = claims.get(domain.name);
  return { verdict: claim && verdicts.inConflict(domain, { relation: "same", claim }) };
}

function verification(holder: DomainRecord, situation: Situation): verdicts.Verdict[] {
  const proof = situation.proofOf(holder);
  if (!proof) return [];
  if (proof.answer === "found") return [verdicts.verified(proof.record)];
  if (proof.answer === "missing") return [verdicts.lapsed(proof.record)];
  const said = conditionOf(holder, "Verified");
  return said ? [said] : [];
}

const take = (step: Step): Plan => ({ step, statuses: [], decided: false, dependsOn: [], after: [] });

function waitFor(obstacles: [DomainRecord, Obstacle][]): Plan {
  return {
    statuses: obstacles.flatMap(([domain, { verdict }]) => (verdict ? [[domain, [verdict]]] : [])),
    decided: obstacles.every(([, { passing }]) => !passing),
    // A claim at any name above may come to delegate to the Domain, or to cover the host in its way.
    dependsOn: [...new Set(obstacles.flatMap(([{ name }, { at = name }]) => [...lineage(name), ...lineage(at)]))],
    after: obstacles.flatMap(([, { after }]) => after ?? []),
  };
}

/** Who held the name goes first, then who asked first. The uid makes two leaders agree on the rest. */
function bySeniority(a: DomainRecord, b: DomainRecord): number {
  const rank = (domain: DomainRecord) =>
    `${isReady(domain) ? 0 : 1} ${domain.object.metadata.creationTimestamp} ${domain.uid}`;
  return rank(a) < rank(b) ? -1 : 1;
}
