import { nameProblem } from "../model/claimable.ts";
import { conflicts, type Conflict } from "../model/conflict.ts";
import { isOwnDelegation } from "../model/delegation.ts";
import { hostInTheWay, hostTakenBy } from "../model/in-use.ts";
import { lineage, parentOf } from "../model/names.ts";
import type { Use } from "../model/use-index.ts";
import * as conditions from "./conditions.ts";
import { conditionOf, isReady, type DomainRecord } from "./records.ts";
import type { Snapshot } from "./snapshot.ts";

export interface Obstacle {
  /** What to tell the tenant. There is nothing to tell while the obstacle is about to go. */
  condition?: conditions.StatusCondition;
  /** The names below must wait to see what becomes of it. */
  temporary?: boolean;
  /** The name of the claim or host that is in the way. */
  at?: string;
  /** A shorter name that is decided first. */
  after?: string;
  /** A pending claim stays while it waits. Of two that wait for each other, only the shorter name does. */
  keepsClaim?: boolean;
}

/** What keeps a Domain from being granted now, if anything. */
export function obstacleTo(domain: DomainRecord, snapshot: Snapshot): Obstacle | undefined {
  const problem = nameProblem(domain.name);
  if (problem) return { condition: conditions.invalidName(problem) };

  // It passed every check once. Only its claim is missing, and neither DNS nor a stray route may cost it the name.
  if (isReady(domain)) return otherClaims(domain, conflictsOf(domain, snapshot));

  return (
    shorterNames(domain, snapshot) ??
    otherClaims(domain, conflictsOf(domain, snapshot)) ??
    missingClaimsBelow(domain, snapshot) ??
    hostsInUse(domain, snapshot) ??
    missingProof(domain, snapshot)
  );
}

/** The same, for a Domain that is to take over the released claim for its name. */
export function obstacleToSuccessor(domain: DomainRecord, snapshot: Snapshot): Obstacle | undefined {
  const others = conflictsOf(domain, snapshot).filter(({ relation }) => relation !== "same");
  return otherClaims(domain, others) ?? inUse(domain, hostTakenBy(domain, snapshot)) ?? missingProof(domain, snapshot);
}

function shorterNames({ name, namespace }: DomainRecord, snapshot: Snapshot): Obstacle | undefined {
  const { claims } = snapshot;
  const rival = claims
    .covering(parentOf(name))
    .find((claim) => claim.state === "Pending" && claim.namespace !== namespace);
  if (rival) return { temporary: true, at: rival.name };
  if (claims.get(name)) return undefined;
  const after = lineage(parentOf(name)).find((above) => snapshot.isUndecided(above));
  return after === undefined ? undefined : { temporary: true, after };
}

function conflictsOf(domain: DomainRecord, snapshot: Snapshot): Conflict[] {
  const all = [...conflicts(snapshot.claims, domain, snapshot.platformNamespaces)];
  return all.filter(
    (conflict) => !wereBothReady(domain, conflict, snapshot) && !isOwnDelegation(conflict, domain, snapshot),
  );
}

function otherClaims(domain: DomainRecord, found: Conflict[]): Obstacle | undefined {
  const lasting = found.find(({ claim }) => claim.state !== "Pending");
  if (lasting) return { condition: conditions.inConflict(domain, lasting), at: lasting.claim.name };
  const [pending] = found;
  return pending && { temporary: true, at: pending.claim.name, keepsClaim: pending.relation === "above" };
}

/** Nested names can both be held in ways that could not be granted afresh, as when a delegation was since removed. */
function wereBothReady(domain: DomainRecord, { relation, claim }: Conflict, { domains }: Snapshot): boolean {
  if (relation === "same" || !isReady(domain)) return false;
  return domains.named(claim.name).some((other) => other.namespace === claim.namespace && isReady(other));
}

function missingClaimsBelow({ name }: DomainRecord, { missingClaims }: Snapshot): Obstacle | undefined {
  const [below] = missingClaims.below(name);
  return below && { temporary: true, at: below.name };
}

function hostsInUse(domain: DomainRecord, snapshot: Snapshot): Obstacle | undefined {
  // Nobody else served the name when this claim was made. Routes that came since were applied along with the Domain.
  if (snapshot.claims.get(domain.name)?.namespace === domain.namespace)
    return inUse(domain, hostTakenBy(domain, snapshot));
  const mustProve = () => snapshot.proofOf(domain) !== undefined;
  return inUse(domain, hostInTheWay(domain, snapshot, mustProve));
}

function inUse({ name }: DomainRecord, use: Use | undefined): Obstacle | undefined {
  return use && { condition: conditions.hostInUse(name), at: use.name };
}

function missingProof(domain: DomainRecord, snapshot: Snapshot): Obstacle | undefined {
  const proof = snapshot.proofOf(domain);
  if (!proof || proof.answer === "found") return undefined;
  if (proof.answer) return { condition: conditions.unproven(proof.record, proof.answer) };

  // An earlier leader's answer stands until this one has its own.
  const said = conditionOf(domain, "Ready");
  if (said && conditions.isFailedProof(said)) return { condition: said };
  return {
    temporary: true,
    keepsClaim: true,
    condition: proof.slow ? conditions.unproven(proof.record, undefined) : undefined,
  };
}
