// A cache miss is not absence. Before a replica refuses a name, it makes sure that no Domain for it is on its way.
import type { Deadline } from "../../../engine/deadline.ts";
import { LIVE_READ_TIMEOUT, type ReadBudget } from "../../../kube/read-budget.ts";
import { StateUnavailable } from "../../../rules/state.ts";
import type { DomainSummary } from "../model/domain-index.ts";
import { lineagesOf } from "../model/names.ts";
import type { Caches } from "./caches.ts";
import type { LiveDomains, NamespaceRead } from "./live-domains.ts";
import { SharedReads } from "./shared-reads.ts";
import { awaitsDecision, couldHelp } from "./undecided.ts";

/** How long to wait for a live read when the last one went unanswered and this replica is probably cut off. */
const READ_TIMEOUT_WHEN_CUT_OFF = 300;

/** One write that is about to be refused. */
interface Refusal {
  namespace: string;
  /** The refused names, and every name above them. */
  covering: string[];
  deadline: Deadline;
}

/** Whether the cache has caught up with what a live read showed. */
type IsCaughtUp = () => boolean;

export class DomainWaiter {
  readonly #caches: Caches;
  readonly #reads: SharedReads;
  #cutOff = false;

  constructor(caches: Caches, live: LiveDomains, budget: ReadBudget) {
    this.#caches = caches;
    this.#reads = new SharedReads(live, budget);
  }

  /**
   * Waits until the caches hold every Domain that could let a namespace use these names, and the controller has
   * decided them, or until the deadline. It rejects if the API server cannot be asked.
   */
  async waitFor(namespace: string, names: readonly string[], deadline: Deadline): Promise<void> {
    const { state } = this.#caches;
    const refusal = { namespace, covering: lineagesOf(names), deadline };

    // The namespace's own Domains, and those of the names' holders, who may have just shared or given them up.
    const holders = names.flatMap((name) => state.claims.covering(name)[0]?.namespace ?? []);
    const tests = await Promise.all([...new Set([namespace, ...holders])].map((one) => this.#check(one, refusal)));

    const isOver = () => tests.every((test) => test()) && !awaitsDecision(state, namespace, refusal.covering);
    if (!isOver()) await this.#caches.until(isOver, deadline.signal);
  }

  /** Reads a namespace if it can. A writer that is out of reads may have to wait for a silent watch instead. */
  async #check(namespace: string, refusal: Refusal): Promise<IsCaughtUp> {
    const [caches, reads] = [this.#caches, this.#reads];
    const count = caches.countIn(namespace);
    // While the cluster's version stands still, reading that is cheaper than any list, and as quick.
    const spare = () => (caches.isCatchingUp ? reads.spare(namespace, count) : undefined);

    let read = reads.withinBudget(namespace, count, refusal.namespace) ?? spare();
    if (read) return this.#compare(read, namespace, refusal);

    const version = await this.#unlessCutOff(reads.version());
    caches.noteVersion(version);
    read = spare();
    if (read) return this.#compare(read, namespace, refusal);

    await caches.catchUpWith(version, refusal.deadline);
    return () => true;
  }

  /** The read must not have started yet, so that it is no older than anything in the cache. */
  async #compare(read: Promise<NamespaceRead>, namespace: string, refusal: Refusal): Promise<IsCaughtUp> {
    const caches = this.#caches;
    const covering = new Set(refusal.covering);
    const cached = () =>
      refusal.covering.flatMap((name) => caches.state.domains.named(name)).filter((it) => it.namespace === namespace);
    const known = cached();
    const { domains, count, resourceVersion } = await this.#unlessCutOff(read);
    caches.noteVersion(resourceVersion);
    if (!domains) {
      await caches.catchUpWith(resourceVersion, refusal.deadline);
      // A watch that is silent only because it is late still lacks the new Domain.
      return () => caches.hasReached(resourceVersion) || caches.countIn(namespace) === count;
    }

    const live = domains.filter(({ domainName }) => covering.has(domainName));
    const awaited = live.filter((domain) => couldHelp(domain, refusal.namespace));
    const gone = known.filter((domain) => !live.some((other) => isSame(domain, other)));
    return () => {
      const now = cached();
      const isShown = (domain: DomainSummary) => now.some((other) => isAsRecent(other, domain));
      return awaited.every(isShown) && !gone.some((domain) => now.includes(domain));
    };
  }

  #unlessCutOff<T>(read: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const giveUp = () => {
        this.#cutOff = true;
        reject(new StateUnavailable());
      };
      const timer = setTimeout(giveUp, this.#cutOff ? READ_TIMEOUT_WHEN_CUT_OFF : LIVE_READ_TIMEOUT);
      const answered = (result: T) => {
        this.#cutOff = false;
        resolve(result);
      };
      read.finally(() => clearTimeout(timer)).then(answered, reject);
    });
  }
}

const isSame = (a: DomainSummary, b: DomainSummary) => a.objectName === b.objectName && a.domainName === b.domainName;

/** A grant changes only the status, which leaves the generation as it was. */
function isAsRecent(cached: DomainSummary, live: DomainSummary): boolean {
  return isSame(cached, live) && cached.generation >= live.generation && (cached.granted || !live.granted);
}
