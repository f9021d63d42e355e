import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { setImmediate } from "node:timers/promises";
import type { Config } from "../config/schema.ts";
import type { ActiveRule } from "../engine/active-rule.ts";
import type { Remark } from "../entries/entry.ts";
import { distinctLookups, type Lookup } from "../rules/lookups.ts";
import { inTurns } from "../support/steps.ts";
import { addRules, type RuleSet } from "./rule-set.ts";

/** The rules that one object of the cluster, such as a policy, has at one generation. */
export interface Revision {
  generation: number;
  rules: readonly ActiveRule[];
  remark?: Remark;
}

/** Starts to cache these kinds, and resolves once they can be read, to the way to say that they are needed no more. */
export type HoldLookups = (lookups: readonly Lookup[]) => Promise<() => void>;

interface Held extends Revision {
  release: () => void;
}

interface Events {
  /** The revisions now have this many rules, which are about to be laid out. */
  changing: [rules: number];
  change: [];
}

/** The rule set that a replica serves now. A request reads `value` once, and so sees one set from start to end. */
export class CurrentRuleSet<T extends RuleSet = RuleSet> extends EventEmitter<Events> {
  value: T;
  /** What `value` holds beyond the build and the modules, by the id of each revision's object. */
  revisions: ReadonlyMap<string, Revision> = new Map();
  /** Differs after each change. */
  version = randomUUID();
  readonly #base: T;
  readonly #config: Config;
  readonly #holdLookups: HoldLookups;
  readonly #next = new Map<string, Held>();
  /** By id, the revision whose lookups are loading. */
  readonly #loading = new Map<string, Revision>();
  #replaced: Held[] = [];
  /** The swap that has yet to start, and the latest, which may be the same. */
  #nextSwap?: Promise<void>;
  #lastSwap = Promise.resolve();

  constructor(base: T, config: Config, holdLookups: HoldLookups) {
    super();
    this.setMaxListeners(0);
    this.value = this.#base = base;
    this.#config = config;
    this.#holdLookups = holdLookups;
  }

  /**
   * Gives an object these rules in place of those that it had, which serve until the new ones' lookups have loaded.
   * Mutators run in the order of their objects' ids. It resolves once they serve, or a later change has overtaken them.
   */
  async set(id: string, revision: Revision): Promise<void> {
    this.#loading.set(id, revision);
    const release = await this.#holdLookups(distinctLookups(revision.rules.flatMap(({ lookups }) => lookups)));
    if (this.#loading.get(id) !== revision) return release();
    await this.#replace(id, { ...revision, release });
  }

  delete(id: string): Promise<void> {
    return this.#replace(id, undefined);
  }

  /** Changes that come together, as those of a first list do, share one swap. */
  #replace(id: string, held: Held | undefined): Promise<void> {
    const before = this.#next.get(id);
    if (before) this.#replaced.push(before);
    this.#loading.delete(id);
    if (held) this.#next.set(id, held);
    else this.#next.delete(id);
    this.#nextSwap ??= this.#lastSwap.then(() => setImmediate()).then(() => this.#swap());
    // Its callers hear of a failure, which must not fail the next one too.
    this.#lastSwap = this.#nextSwap.catch(() => {});
    return this.#nextSwap;
  }

  async #swap(): Promise<void> {
    this.#nextSwap = undefined;
    const replaced = this.#replaced.splice(0);
    const revisions = [...this.#next].toSorted(([a], [b]) => (a < b ? -1 : 1));
    const rules = revisions.flatMap(([, revision]) => revision.rules);
    this.emit("changing", rules.length);
    this.value = await inTurns(addRules(this.#base, rules, this.#config, this.value));
    this.revisions = new Map(revisions);
    this.version = randomUUID();
    for (const { release } of replaced) release();
    this.emit("change");
  }
}
