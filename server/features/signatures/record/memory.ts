// What a replica knows without a registry: what it has learnt itself, and what the record says that others have.
import { MIB } from "../../../support/bytes.ts";
import { HOUR, MINUTE } from "../../../support/time.ts";
import { Recent } from "../recent.ts";
import { largestEntryOf, type Entry } from "./record.ts";

/** How long an entry is offered to the leader, whose record may have no room for it. */
const NEWS_FOR = 5 * MINUTE;
const MOST_NEWS = 500;

export class Memory {
  readonly #lifetime: number;
  readonly now: () => number;
  /** Apart, so that neither a tenant's policy nor large attestations push out the cluster's signatures. */
  readonly #shelves = {
    small: new Recent<Entry>(4 * MIB),
    large: new Recent<Entry>(16 * MIB),
    tenants: new Recent<Entry>(4 * MIB),
  };
  readonly #news = new Recent<Entry>(2 * MIB);
  #recorded = new Map<string, Entry>();
  #verifiedDigests = new Set<string>();

  constructor(lifetime: number, now = Date.now) {
    this.#lifetime = lifetime;
    this.now = now;
  }

  /** The newest word on it, unless that has expired. */
  get(key: string): Entry | undefined {
    const { small, large, tenants } = this.#shelves;
    const [own, recorded] = [small.get(key) ?? large.get(key) ?? tenants.get(key), this.#recorded.get(key)];
    const entry = own && own.at >= (recorded?.at ?? 0) ? own : recorded;
    return entry && this.now() - entry.at < this.#lifetime ? entry : undefined;
  }

  /** Whether to ask the registry again, behind the write. So an image that is in use never expires while it answers. */
  isDue({ at }: Pick<Entry, "at">): boolean {
    return this.now() - at > Math.min(HOUR, this.#lifetime / 2);
  }

  learn(fact: Omit<Entry, "at">): void {
    const entry = { ...fact, at: this.now() };
    const size = JSON.stringify(entry).length;
    for (const shelf of Object.values(this.#shelves)) shelf.delete(entry.key);
    this.#shelves[entry.tenant ? "tenants" : entry.statements?.length ? "large" : "small"].set(entry.key, entry, size);
    if (size <= largestEntryOf(entry)) this.#news.set(entry.key, entry, size);
    // The record must not go on giving other replicas the smaller attestations from before.
    else if (this.#recorded.get(entry.key)?.statements) {
      this.#news.set(entry.key, { ...entry, statements: null }, entry.key.length);
    }
  }

  load(entries: readonly Entry[]): void {
    this.#recorded = new Map(entries.map((entry) => [entry.key, entry]));
    this.#verifiedDigests = new Set(entries.filter(({ statements }) => statements).map(({ digest }) => digest));
  }

  /** What the record lacks. A tag is worth keeping only if its digest is verified, perhaps by another replica. */
  news(): Entry[] {
    const recent = this.#news.values().filter(({ at }) => this.now() - at < NEWS_FOR);
    const verified = new Set(recent.filter(({ statements }) => statements).map(({ digest }) => digest));
    const isNews = ({ key, at, digest, statements }: Entry) => {
      const recorded = this.#recorded.get(key);
      if (recorded && recorded.at >= at) return false;
      if (statements !== undefined) return true;
      const isVerified = verified.has(digest) || this.#verifiedDigests.has(digest);
      return isVerified && (recorded?.digest !== digest || this.isDue(recorded));
    };
    const news = recent.filter(isNews).toSorted((a, b) => Number(Boolean(a.tenant)) - Number(Boolean(b.tenant)));
    return news.slice(0, MOST_NEWS);
  }
}
