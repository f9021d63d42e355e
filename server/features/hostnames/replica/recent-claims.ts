import type { KubeClient } from "../../../kube/client.ts";
import { LIVE_READ_TIMEOUT } from "../../../kube/read-budget.ts";
import { StateUnavailable } from "../../../rules/state.ts";
import { SECOND, withDeadline } from "../../../support/time.ts";
import type { DomainClaim } from "../model/domain.ts";
import { DOMAIN_CLAIMS } from "../model/resources.ts";

/** How long one read may admit other writes. It is far less than any cache's age. */
const REUSE = SECOND / 2;

const MOST_LISTED = 100;

/** Live reads of claims, each shared by the writes of the next moment. */
export class RecentClaims {
  readonly #client: KubeClient;
  readonly #byName = new Map<string, Promise<DomainClaim | undefined>>();
  #all?: Promise<DomainClaim[]>;

  constructor(client: KubeClient) {
    this.#client = client;
  }

  named(name: string): Promise<DomainClaim | undefined> {
    const recent = this.#byName.get(name);
    if (recent) return recent;
    const read = withDeadline(LIVE_READ_TIMEOUT, undefined, (signal) =>
      this.#client.get(DOMAIN_CLAIMS, { name }, { signal }),
    );
    this.#byName.set(name, read);
    setTimeout(() => this.#byName.delete(name), REUSE).unref();
    return read;
  }

  /** It rejects if there are many. */
  all(): Promise<DomainClaim[]> {
    if (this.#all) return this.#all;
    setTimeout(() => (this.#all = undefined), REUSE).unref();
    return (this.#all = withDeadline(LIVE_READ_TIMEOUT, undefined, async (signal) => {
      const claims: DomainClaim[] = [];
      for await (const { items } of this.#client.pages(DOMAIN_CLAIMS, { pageSize: MOST_LISTED + 1, signal })) {
        if (claims.push(...items) > MOST_LISTED)
          throw new StateUnavailable("there are too many claims to list for a wildcard");
      }
      return claims;
    }));
  }
}
