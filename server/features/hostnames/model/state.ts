import { ClaimIndex } from "./claim-index.ts";
import { DomainIndex, type DomainSummary } from "./domain-index.ts";
import type { Claim } from "./domain.ts";
import { UseIndex } from "./use-index.ts";

/** Who holds each name, and who asks for it. The leader keeps fuller records in it than the rules need. */
export class HostnameState<D extends { domainName: string } = DomainSummary, C extends Claim = Claim> {
  readonly claims = new ClaimIndex<C>();
  readonly domains = new DomainIndex<D>();
  /** Empty in a replica, which watches no routes. */
  readonly uses = new UseIndex();

  setClaim(name: string, claim: C | undefined): void {
    if (claim) this.claims.set(claim);
    else this.claims.delete(name);
  }

  setDomain(now: D | undefined, before?: D): void {
    if (before) this.domains.remove(before);
    if (now) this.domains.add(now);
  }
}
