// A cache miss is not absence. Before a replica refuses a name, it makes sure that no Domain for it is on its way.
import type { Deadline } from "../../../engine/deadline.ts";
import { LIVE_READ_TIMEOUT, type ReadBudget } from "../../../kube/read-budget.ts";
import { StateUnavailable } from "../../../rules/state.ts";
import type { DomainSummary } from "../model/domain-index.ts";
import { lineagesOf } from "../model/names.ts";
import type { Caches } from "./caches.ts";
import { costOfReading, type LiveDomains } from "./live-domains.ts";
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
  readonly #live: LiveDomains;
  readonly #budget: ReadBudget;
  #cutOff = false;

  constructor(caches: Caches, live: LiveDomains, budget: ReadBudget) {
    this.#caches = caches;
    this.#live = live;
    this.#budget = budget;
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

  /** Reads a namespace, if the writer's share of the budget allows. If not, one read serves all who wait. */
  async #check(namespace: string, refusal: Refusal): Promise<IsCaughtUp> {
    const caches = this.#caches;
    if (!this.#budget.take(refusal.namespace, costOfReading(caches.countIn(namespace)))) {
      await caches.catchUpWith(await this.#unlessCutOff(this.#live.version()), refusal.deadline);
      return () => true;
    }

    const covering = new Set(refusal.covering);
    const cached = () =>
      refusal.covering.flatMap((name) => caches.state.domains.named(name)).filter((it) => it.namespace === namespace);
    const known = cached();
    const read = this.#live.inNamespace(namespace, caches.countIn(namespace));
    const { domains, count, resourceVersion } = await this.#unlessCutOff(read);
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
