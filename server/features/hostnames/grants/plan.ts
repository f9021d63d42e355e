import { isDeepStrictEqual } from "node:util";
import { grantedAbove } from "../model/delegation.ts";
import type { ClaimState, DomainClaim } from "../model/domain.ts";
import { hostRelyingOn } from "../model/in-use.ts";
import { lineage } from "../model/names.ts";
import { mayUse } from "../model/ownership.ts";
import type { Use } from "../model/use-index.ts";
import * as conditions from "./conditions.ts";
import { obstacleTo, obstacleToSuccessor, type Obstacle } from "./obstacles.ts";
import { conditionOf, isReady, type ClaimRecord, type DomainRecord } from "./records.ts";
import type { Dependencies } from "./scheduler.ts";
import type { Snapshot } from "./snapshot.ts";

/**
 * One write to a claim. The next step waits until the watch shows this one, and that is what makes a grant safe:
 * a cache that shows a pending claim holds every claim that was made before it.
 */
export type Step =
  | { action: "claim"; domain: DomainRecord }
  | { action: "grant" | "update" | "hand-over"; claim: ClaimRecord; domain: DomainRecord }
  | { action: "withdraw" | "release" | "delete"; claim: ClaimRecord };

export interface Plan extends Dependencies {
  step?: Step;
  statuses: [DomainRecord, conditions.StatusCondition[]][];
  /** Milliseconds until the name needs another look even if nothing changes. */
  again?: number;
  /** What keeps a released claim from being deleted. */
  heldBy?: Use;
  /** A granted Domain that does not yet say who delegated its name. */
  delegation?: { domain: DomainRecord; by: string };
}

/** What to do next about one name. */
export function planFor(name: string, snapshot: Snapshot): Plan {
  const claim = snapshot.claims.get(name);
  const domains = snapshot.domains.named(name).toSorted(byPriority);
  if (!claim) return planUnclaimed(domains, snapshot);

  const own = domains.filter(({ namespace }) => namespace === claim.namespace);
  const holder = own.find(({ uid }) => uid === claim.object.spec.source?.uid) ?? own[0];
  if (claim.state === "Pending") return planPending(claim, holder, snapshot);
  if (!holder) {
    return claim.state === "Granted" ? take({ action: "release", claim }) : planReleasing(claim, domains, snapshot);
  }
  if (!isDeepStrictEqual(claim.object.spec, specFor(holder, "Granted"))) {
    return take({ action: "update", claim, domain: holder });
  }
  return planGranted(holder, domains, snapshot);
}

export function specFor({ namespace, uid, object }: DomainRecord, state: ClaimState): DomainClaim["spec"] {
  const { sharedWith, delegateTo } = object.spec;
  const source = { name: object.metadata.name, uid, generation: object.metadata.generation };
  return { namespace, state, source, ...(sharedWith && { sharedWith }), ...(delegateTo && { delegateTo }) };
}

function planUnclaimed(domains: DomainRecord[], snapshot: Snapshot): Plan {
  const obstacles: [DomainRecord, Obstacle][] = [];
  for (const domain of domains) {
    const obstacle = obstacleTo(domain, snapshot);
    if (!obstacle) return take({ action: "claim", domain });
    obstacles.push([domain, obstacle]);
  }
  return waitFor(obstacles);
}

function planPending(claim: ClaimRecord, domain: DomainRecord | undefined, snapshot: Snapshot): Plan {
  if (!domain) return take({ action: "withdraw", claim });
  const obstacle = obstacleTo(domain, snapshot);
  if (!obstacle) return take({ action: "grant", claim, domain });
  return obstacle.keepsClaim ? waitFor([[domain, obstacle]]) : take({ action: "withdraw", claim });
}

function planGranted(holder: DomainRecord, domains: DomainRecord[], snapshot: Snapshot): Plan {
  const others = domains.filter((domain) => domain !== holder);
  const plan = waitFor(others.map((domain) => [domain, obstacleOfHeldName(domain, snapshot, holder)]));
  plan.statuses.unshift([holder, [conditions.granted(holder.name), ...verification(holder, snapshot)]]);
  return { ...plan, delegation: unrecordedDelegation(holder, snapshot) };
}

/** A platform namespace needs no record, since it may claim above anyone. */
function unrecordedDelegation(domain: DomainRecord, { claims, platformNamespaces }: Snapshot): Plan["delegation"] {
  const by = grantedAbove(domain.name, claims)?.namespace;
  if (!by || [domain.namespace, domain.delegatedBy, ...platformNamespaces].includes(by)) return undefined;
  return { domain, by };
}

function planReleasing(claim: ClaimRecord, domains: DomainRecord[], snapshot: Snapshot): Plan {
  const obstacles = new Map(domains.map((domain) => [domain, obstacleOfHeldName(domain, snapshot)]));
  const again = snapshot.graceLeft(claim);
  if (again > 0) return { ...waitFor([...obstacles]), again };

  // A namespace that the name was shared with takes it over as it stands, so a name can move while it is served.
  for (const successor of domains.filter(({ namespace }) => mayUse(claim, namespace))) {
    const obstacle = obstacleToSuccessor(successor, snapshot);
    if (!obstacle) return take({ action: "hand-over", claim, domain: successor });
    obstacles.set(successor, obstacle);
  }

  const heldBy = hostRelyingOn(claim, snapshot);
  if (!heldBy) return take({ action: "delete", claim });
  const plan = waitFor([...obstacles]);
  return { ...plan, heldBy, dependsOn: [...plan.dependsOn, ...lineage(heldBy.name)] };
}

/** The obstacle to a Domain whose very name is held. */
function obstacleOfHeldName(domain: DomainRecord, { claims }: Snapshot, holder?: DomainRecord): Obstacle {
  if (domain.namespace === holder?.namespace) return { condition: conditions.duplicate(holder) };
  const claim = claims.get(domain.name);
  return { condition: claim && conditions.inConflict(domain, { relation: "same", claim }) };
}

function verification(holder: DomainRecord, snapshot: Snapshot): conditions.StatusCondition[] {
  const proof = snapshot.proofOf(holder);
  if (!proof) return [];
  if (proof.answer === "found") return [conditions.verified(proof.record)];
  if (proof.answer === "missing") return [conditions.lapsed(proof.record)];
  const said = conditionOf(holder, "Verified");
  return said ? [said] : [];
}

const take = (step: Step): Plan => ({ step, statuses: [], decided: false, dependsOn: [], after: [] });

function waitFor(obstacles: [DomainRecord, Obstacle][]): Plan {
  return {
    statuses: obstacles.flatMap(([domain, { condition }]) => (condition ? [[domain, [condition]]] : [])),
    decided: obstacles.every(([, { temporary }]) => !temporary),
    // A claim at any name above may come to delegate to the Domain, or to cover the host in its way.
    dependsOn: [...new Set(obstacles.flatMap(([{ name }, { at = name }]) => [...lineage(name), ...lineage(at)]))],
    after: obstacles.flatMap(([, { after }]) => after ?? []),
  };
}

/** Who held the name goes first, then who asked first. The uid makes two leaders agree on the rest. */
function byPriority(a: DomainRecord, b: DomainRecord): number {
  const rank = (domain: DomainRecord) =>
    `${isReady(domain) ? 0 : 1} ${domain.object.metadata.creationTimestamp} ${domain.uid}`;
  return rank(a) < rank(b) ? -1 : 1;
}
