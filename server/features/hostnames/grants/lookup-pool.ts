import { RoundRobin } from "../../../kube/round-robin.ts";
import { publicSuffixes } from "../model/public-suffixes.ts";

/** Resolves to whether DNS answered. It never rejects. */
export type Lookup = () => Promise<boolean>;

interface Zone {
  name: string;
  waiting: RoundRobin<Lookup>;
  running: number;
  failing: boolean;
}

/** Runs lookups side by side. Registrable domains take turns, as do the namespaces within one, and none can fill the pool. */
export class LookupPool {
  readonly #size: number;
  readonly #zones = new Map<string, Zone>();
  /** The zones that may have a lookup to start, longest waiting first. */
  readonly #turns = new Set<Zone>();
  #running = 0;
  #depth = 0;

  constructor(size: number) {
    this.#size = size;
  }

  /** How many lookups wait for a place. */
  get depth(): number {
    return this.#depth;
  }

  /** Returns the way to cancel the lookup if it has not begun. */
  add(domain: { name: string; namespace: string }, lookup: Lookup): () => void {
    const name = publicSuffixes().getDomain(domain.name) ?? domain.name;
    const zone = this.#zones.get(name) ?? { name, waiting: new RoundRobin(), running: 0, failing: false };
    this.#zones.set(name, zone);
    zone.waiting.add(lookup, domain.namespace);
    this.#depth++;
    this.#offerTurn(zone);
    return () => {
      if (zone.waiting.delete(lookup)) this.#depth--;
    };
  }

  /** A company's one zone should get most of the pool's speed, and a dead zone should hold next to none of it. */
  #shareOf(zone: Zone): number {
    return Math.ceil(this.#size / (zone.failing ? 16 : 2));
  }

  #offerTurn(offered: Zone): void {
    this.#turns.add(offered);
    for (const zone of this.#turns) {
      if (this.#running >= this.#size) return;
      this.#turns.delete(zone);
      const lookup = zone.running < this.#shareOf(zone) ? zone.waiting.take() : undefined;
      if (!lookup && zone.running === 0) this.#zones.delete(zone.name);
      if (!lookup) continue;
      this.#turns.add(zone);
      void this.#run(zone, lookup);
    }
  }

  async #run(zone: Zone, lookup: Lookup): Promise<void> {
    this.#depth--;
    zone.running++;
    this.#running++;
    zone.failing = !(await lookup());
    zone.running--;
    this.#running--;
    this.#offerTurn(zone);
  }
}
