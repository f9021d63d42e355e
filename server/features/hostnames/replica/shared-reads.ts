// The reads that refusals make. Each serves every refusal that asks for it before it starts.
import { setImmediate } from "node:timers/promises";
import type { ReadBudget } from "../../../kube/read-budget.ts";
import { pause } from "../../../support/time.ts";
import { costOfReading, MOST_LISTED, type LiveDomains, type NamespaceRead } from "./live-domains.ts";

/** Outside the read budget, all writers together get one plain read in this many milliseconds. */
const SPACING = 4;

/** Listing this many Domains is as much work for the API server as one more read of the version. */
const LISTED_PER_SPACING = 3;

/** A list that would start later than this is no quicker than waiting for a silent watch. */
const LONGEST_QUEUE = 150;

/** Spare lists stop at this many unanswered ones, so that they do not pile up on a slow API server. */
const MOST_UNANSWERED = 16;

export class SharedReads {
  readonly #live: LiveDomains;
  readonly #budget: ReadBudget;
  /** The reads that have not started yet. */
  readonly #nextLists = new Map<string, Promise<NamespaceRead>>();
  #nextVersion?: Promise<string>;
  /** Resolves when the next read of the version may start. */
  #free: Promise<unknown> = Promise.resolve();
  /** When the reads outside the budget would be over, had they been evenly spaced. */
  #spentUntil = -Infinity;
  #unanswered = 0;

  constructor(live: LiveDomains, budget: ReadBudget) {
    this.#live = live;
    this.#budget = budget;
  }

  /** A namespace with about that many Domains, if its read is already paid for or the writer's share allows one. */
  withinBudget(namespace: string, count: number, writer: string): Promise<NamespaceRead> | undefined {
    const next = this.#nextLists.get(namespace);
    if (next || !this.#budget.take(writer, costOfReading(count))) return next;
    return this.#listAfter(setImmediate(), namespace, count);
  }

  /** The same for any writer, if the reads of the version leave room for it soon. */
  spare(namespace: string, count: number): Promise<NamespaceRead> | undefined {
    const next = this.#nextLists.get(namespace);
    const wait = this.#spentUntil - performance.now();
    if (next || count > MOST_LISTED || wait > LONGEST_QUEUE || this.#unanswered >= MOST_UNANSWERED) return next;
    this.#spend(1 + count / LISTED_PER_SPACING);
    return this.#listAfter(wait > 0 ? pause(wait) : setImmediate(), namespace, count);
  }

  /** The cluster's resourceVersion. It is never refused, and never waits for a list. */
  version(): Promise<string> {
    return (this.#nextVersion ??= this.#free.then(() => {
      const read = this.#live.version();
      this.#nextVersion = undefined;
      this.#free = Promise.allSettled([read, pause(SPACING)]);
      this.#spend(1);
      return read;
    }));
  }

  #listAfter(turn: Promise<void>, namespace: string, count: number): Promise<NamespaceRead> {
    const start = () => {
      this.#nextLists.delete(namespace);
      return this.#live.inNamespace(namespace, count);
    };
    this.#unanswered++;
    const read = turn.then(start).finally(() => this.#unanswered--);
    this.#nextLists.set(namespace, read);
    return read;
  }

  #spend(cost: number): void {
    this.#spentUntil = Math.max(this.#spentUntil, performance.now()) + cost * SPACING;
  }
}
