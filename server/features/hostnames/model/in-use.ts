import type { ClaimIndex } from "./claim-index.ts";
import { delegatesTo } from "./conflict.ts";
import { grantedAbove } from "./delegation.ts";
import type { Claim } from "./domain.ts";
import { lineage, parentOf } from "./names.ts";
import { mayUse } from "./ownership.ts";
import type { Use, UseIndex } from "./use-index.ts";

/** What a Domain asks for. */
export type Request = Omit<Claim, "state">;

/** A Domain, granted or not. */
interface Asker extends Omit<Request, "name"> {
  delegatedBy?: string;
  declined: boolean;
}

export interface Indexes {
  claims: ClaimIndex;
  uses: UseIndex;
  /** The Domains that ask for a name, granted or not. A DomainIndex fits. */
  domains: { named(name: string): readonly Asker[] };
  platformNamespaces: readonly string[];
}

/**
 * The hostname that keeps a request from being granted, if one does. An offer to share or delegate can be taken back,
 * so it counts only from one who has a right to the name: by DNS, by its own name above, or as a platform namespace.
 */
export function hostInTheWay(request: Request, indexes: Indexes, mustProve: () => boolean): Use | undefined {
  const { name, namespace } = request;
  const taken = hostTakenBy(request, indexes);
  const isPlatform = indexes.platformNamespaces.includes(namespace);
  if (taken || isPlatform || grantedAbove(name, indexes.claims)?.namespace === namespace) return taken;

  // A rival can get a Domain declined by serving its name, so a declined one stands in for no claim.
  const named = (below: string) =>
    indexes.domains
      .named(below)
      .filter(({ declined, delegatedBy }) => !declined || delegatedBy === namespace)
      .map(unshared);
  const offered = hostTakenBy(unshared(request), { ...indexes, domains: { named } });
  return offered && !mustProve() ? offered : undefined;
}

const unshared = <T>(terms: T) => ({ ...terms, sharedWith: [] });

/** A hostname that granting the request would take from the objects of a namespace that it does not share with. */
export function hostTakenBy(request: Request, indexes: Indexes): Use | undefined {
  const { claims, uses, platformNamespaces } = indexes;
  const isForeign = ({ namespace }: Use) => !mayUse(request, namespace) && !platformNamespaces.includes(namespace);

  for (const use of uses.within(request.name)) {
    if (!isForeign(use) || isHeldBelow(request.name, use, claims)) continue;
    if (!isAskedForBelow(request, use, indexes)) return use;
  }
  // The holder of a name above, or whom it shares with, gives way by delegating.
  const isOwners = (use: Use) => claims.covering(use.name).some((claim) => mayUse(claim, use.namespace));
  return uses.wildcardsOver(request.name).find((use) => isForeign(use) && !isOwners(use));
}

/** A hostname that would be left open to others if the claim were deleted. */
export function hostRelyingOn(claim: Claim, { claims, uses, platformNamespaces }: Indexes): Use | undefined {
  const above = claims.covering(parentOf(claim.name)).find(({ state }) => state !== "Pending");

  for (const use of uses.within(claim.name)) {
    if (use.namespace !== claim.namespace && platformNamespaces.includes(use.namespace)) continue;
    // Only a granted claim above counts. Two nested claims that were both going would each leave it to the other.
    if (above?.state === "Granted" && mayUse(above, use.namespace)) continue;
    if (!isHeldBelow(claim.name, use, claims)) return use;
  }
  return undefined;
}

/** The names from a host up to, but not including, a domain that it is in. */
function between(host: string, domain: string): string[] {
  return lineage(host).filter((name) => name.length > domain.length);
}

function isHeldBelow(name: string, use: Use, claims: ClaimIndex): boolean {
  return claims.covering(use.name).some((claim) => claim.name.length > name.length && claim.state !== "Pending");
}

/** After a restore, a delegate's routes are there before its claim is. They must not block the name above. */
function isAskedForBelow(request: Request, use: Use, { domains }: Indexes): boolean {
  const below = between(use.name, request.name).flatMap((name) => domains.named(name));
  return (
    below.some(({ namespace }) => namespace === request.namespace || delegatesTo(request, namespace)) &&
    below.some((domain) => mayUse(domain, use.namespace))
  );
}
