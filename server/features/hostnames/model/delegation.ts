// A name above another namespace's is granted only with that namespace's consent. Having been delegated is consent.
import type { ClaimIndex } from "./claim-index.ts";
import type { Conflict } from "./conflict.ts";
import type { Claim, Domain } from "./domain.ts";
import { parentOf } from "./names.ts";

/** The namespace that holds the name above a Domain's. Unlike a status, an annotation survives `kubectl apply`. */
export const DELEGATED_BY = "gatehouse.dev/delegated-by";

export const delegatorOf = (metadata: Pick<Domain["metadata"], "annotations">) => metadata.annotations?.[DELEGATED_BY];

interface Holdings {
  claims: ClaimIndex;
  domains: { named(name: string): readonly { namespace: string; delegatedBy?: string }[] };
}

type Claimant = Pick<Claim, "name" | "namespace">;

/** The claim that a name is carved out of. */
export function grantedAbove(name: string, claims: ClaimIndex): Claim | undefined {
  return claims.covering(parentOf(name)).find(({ state }) => state === "Granted");
}

/** Who the holder of a claim says delegated it. A tenant may write any namespace there, and gives away only its own say. */
export function delegatorOfClaim(claim: Claim, { domains }: Holdings): string | undefined {
  return domains.named(claim.name).find((it) => it.namespace === claim.namespace && it.delegatedBy)?.delegatedBy;
}

/** Whether a claim below the wanted name came from the claimant, directly or through its delegates. */
export function isOwnDelegation({ relation, claim }: Conflict, claimant: Claimant, holdings: Holdings): boolean {
  if (relation !== "above") return false;
  return holdings.claims
    .covering(claim.name)
    .some((it) => it.name.length > claimant.name.length && delegatorOfClaim(it, holdings) === claimant.namespace);
}
