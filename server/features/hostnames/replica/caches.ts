import type { Deadline } from "../../../engine/deadline.ts";
import type { WatchContext } from "../../../feature.ts";
import type { WatchCache } from "../../../kube/cache.ts";
import { aborted, withDeadline } from "../../../support/time.ts";
import { summarize, type DomainSummary } from "../model/domain-index.ts";
import { claimOf, type Claim, type Domain, type DomainClaim } from "../model/domain.ts";
import type { HostnameState } from "../model/state.ts";
import { watchState } from "../sources.ts";

/** A healthy watch that has been silent for this long has nothing left to deliver. */
const QUIET = 200;

interface Wait {
  version: string;
  done: Promise<void>;
  isDone: boolean;
}

/** A replica's copy of the claims and Domains, and the ways to wait for it. It holds no routes. */
export class Caches {
  readonly state: HostnameState;
  readonly claims: WatchCache<DomainClaim, Claim>;
  readonly domains: WatchCache<Domain, DomainSummary>;
  readonly #counts = new Map<string, number>();
  #changedAt = -Infinity;
  #wait?: Wait;

  constructor({ client, log, watchSeconds }: Pick<WatchContext, "client" | "log" | "watchSeconds">) {
    const watched = watchState(client, { log, watchSeconds, keepDomain: summarize, keepClaim: claimOf });
    this.state = watched.state;
    this.claims = watched.claimCache;
    this.domains = watched.domainCache;
    for (const cache of [this.claims, this.domains]) cache.onChange(() => (this.#changedAt = performance.now()));
    this.domains.onChange((_, now, before) => {
      if (now) this.#count(now.namespace, 1);
      if (before) this.#count(before.namespace, -1);
    });
  }

  /** Whether any claim or Domain has changed since then, on the clock of `performance.now()`. */
  hasChangedSince(time: number): boolean {
    return this.#changedAt >= time;
  }

  /** How many Domains a namespace has. */
  countIn(namespace: string): number {
    return this.#counts.get(namespace) ?? 0;
  }

  /** Whether the Domains are certain to be as recent as this resourceVersion. */
  hasReached(version: string): boolean {
    return Number(this.domains.resourceVersion) >= Number(version);
  }

  /** Whether `catchUpWith` would have to wait for the last version that was noted. */
  get isCatchingUp(): boolean {
    return this.#wait?.isDone === false;
  }

  /** Starts to catch up with a version that was just read, so that whoever reads it again has less to wait. */
  noteVersion(version: string): void {
    this.#waitFor(version);
  }

  /**
   * Waits until the Domains have reached a version of the cluster, or their watch is silent. The version may be that
   * of a write to another kind, which this watch will never show.
   */
  async catchUpWith(version: string, deadline: Deadline): Promise<void> {
    const { done, isDone } = this.#waitFor(version);
    // A deadline's signal costs a timer, which a flood of refusals would feel.
    if (!isDone) await Promise.race([done, aborted(deadline.signal)]);
  }

  /** Resolves once a condition on claims and Domains holds, or when the signal aborts. */
  until(condition: () => boolean, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const check = () => {
        if (!signal.aborted && !condition()) return;
        for (const stop of stops) stop();
        signal.removeEventListener("abort", check);
        resolve();
      };
      const stops = [this.claims.onChange(check), this.domains.onChange(check)];
      signal.addEventListener("abort", check);
      check();
    });
  }

  #waitFor(version: string): Wait {
    if (this.#wait?.version === version) return this.#wait;
    const done = this.#whileEventsCome(version).then(() => void (wait.isDone = true));
    const wait: Wait = { version, done, isDone: false };
    return (this.#wait = wait);
  }

  async #whileEventsCome(version: string): Promise<void> {
    while (!this.hasReached(version)) {
      const before = this.domains.resourceVersion;
      await withDeadline(QUIET, undefined, (signal) => this.domains.until(() => this.hasReached(version), signal));
      if (this.domains.resourceVersion === before) return;
    }
  }

  #count(namespace: string, change: number): void {
    const count = this.countIn(namespace) + change;
    if (count > 0) this.#counts.set(namespace, count);
    else this.#counts.delete(namespace);
  }
}
