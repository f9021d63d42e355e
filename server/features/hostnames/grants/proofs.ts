import { createHash } from "node:crypto";
import { backoff } from "../../../support/time.ts";
import type { ClaimIndex } from "../model/claim-index.ts";
import { delegatesTo } from "../model/conflict.ts";
import { grantedAbove } from "../model/delegation.ts";
import { isFailedProof } from "./conditions.ts";
import type { LookupPool } from "./lookup-pool.ts";
import { conditionOf, isReady, type DomainRecord } from "./records.ts";
import type { Proof } from "./snapshot.ts";
import type { Timings } from "./timings.ts";
import type { Answer, TxtRecord } from "./txt.ts";

export interface ProofOptions {
  pool: LookupPool;
  timings: Timings;
  /** It never rejects. */
  lookUp: (record: TxtRecord) => Promise<Answer>;
  onChange: (name: string) => void;
}

interface Search extends Proof {
  name: string;
  namespace: string;
  failures: number;
  stopped: boolean;
  timer?: NodeJS.Timeout;
  cancel?: () => void;
}

/** Whether the holder of the name above has vouched for a Domain, which makes DNS needless. */
export function isDelegated({ name, namespace }: DomainRecord, claims: ClaimIndex): boolean {
  const above = grantedAbove(name, claims);
  return above !== undefined && (above.namespace === namespace || delegatesTo(above, namespace));
}

/** Each name has its own moment in the interval, the same for every leader, so rechecks never bunch. */
export function untilRecheck(name: string, interval: number, now: number): number {
  const moment = (createHash("sha256").update(name).digest().readUInt32BE() / 2 ** 32) * interval;
  return interval - ((now + interval - moment) % interval);
}

/** Keeps looking up the TXT records that decisions ask about. */
export class Proofs {
  readonly #options: ProofOptions;
  /** By name, then by the Domain's uid. */
  readonly #searches = new Map<string, Map<string, Search>>();

  constructor(options: ProofOptions) {
    this.#options = options;
  }

  /** What is known so far. The first call starts the search. */
  of(domain: DomainRecord, record: TxtRecord): Proof {
    const searches = this.#searches.get(domain.name) ?? new Map<string, Search>();
    const search = searches.get(domain.uid) ?? this.#start(domain, record);
    this.#searches.set(domain.name, searches.set(domain.uid, search));
    return search;
  }

  /** Ends the searches for a name, but for those of these Domains. */
  keepOnly(name: string, uids: ReadonlySet<string>): void {
    const searches = this.#searches.get(name) ?? new Map<string, Search>();
    for (const [uid, search] of searches) {
      if (uids.has(uid)) continue;
      search.stopped = true;
      search.cancel?.();
      clearTimeout(search.timer);
      searches.delete(uid);
    }
    if (searches.size === 0) this.#searches.delete(name);
  }

  stop(): void {
    for (const name of this.#searches.keys()) this.keepOnly(name, new Set());
  }

  #start(domain: DomainRecord, record: TxtRecord): Search {
    const { timings, onChange } = this.#options;
    const { name, namespace } = domain;
    const search: Search = { name, namespace, record, slow: false, failures: 0, stopped: false };
    if (isReady(domain) && conditionOf(domain, "Verified")?.status !== "False") {
      this.#lookUpIn(search, untilRecheck(name, timings.recheckInterval, Date.now()));
    } else if (isReady(domain) || isFailedProof(conditionOf(domain, "Ready"))) {
      // An earlier leader has looked, perhaps for thousands like it.
      this.#lookUpIn(search, Math.random() * timings.longestRetry);
    } else {
      search.timer = setTimeout(() => {
        search.slow = true;
        onChange(search.name);
      }, timings.slowLookup);
      this.#lookUp(search);
    }
    return search;
  }

  #lookUpIn(search: Search, ms: number): void {
    clearTimeout(search.timer);
    search.timer = setTimeout(() => this.#lookUp(search), ms);
  }

  #lookUp(search: Search): void {
    search.cancel = this.#options.pool.add(search, async () => {
      const answer = await this.#options.lookUp(search.record);
      if (!search.stopped) this.#learn(search, answer);
      return answer !== "failed";
    });
  }

  #learn(search: Search, answer: Answer): void {
    const { timings, onChange } = this.#options;
    if (answer === "found") {
      search.failures = 0;
      this.#lookUpIn(search, untilRecheck(search.name, timings.recheckInterval, Date.now()));
    } else {
      this.#lookUpIn(search, backoff(search.failures++, timings.firstRetry, timings.longestRetry));
    }
    if (answer === search.answer) return;
    search.answer = answer;
    onChange(search.name);
  }
}
