// Follows the objects that a synchronized rule copies, and wakes the triggers that have read one when it changes.
import { keyOf, resourceName, type RawObject, type Resource } from "../../../kube/object.ts";
import { selects } from "../../../kube/selectors.ts";
import { SECOND, withDeadline } from "../../../support/time.ts";
import type { Generating } from "../../policies/background.ts";
import { findKind } from "../../policies/cluster/world.ts";
import type { Collection, World } from "../../policies/world.ts";
import type { Job } from "../job.ts";
import { objectOf, stampOf, type Watch } from "../watches.ts";

/** A rule may copy from each trigger's own namespace. Past this many places it polls. */
const MOST_WATCHES = { ofCluster: 64, ofTenant: 4 };

const LOAD_TIMEOUT = 5 * SECOND;

/** What one judgement has read of the kinds that the rule writes. */
export interface Sourced {
  stamps: string[];
  /** As `namespace/name`. */
  missing: Set<string>;
  isUnwatched: boolean;
}

export class Sources {
  readonly #job: Job<Generating>;
  readonly #wake: (uid: string) => void;
  readonly #watches = new Map<string, { watch: Watch; readers: Set<string> }>();

  constructor(job: Job<Generating>, wake: (uid: string) => void) {
    this.#job = job;
    this.#wake = wake;
  }

  forget(uid: string): void {
    for (const { readers } of this.#watches.values()) readers.delete(uid);
  }

  /** `over` makes a world note what this trigger reads. Unless `isLive`, it also answers from the watches. */
  readBy(uid: string, isLive: boolean): Sourced & { over: (world: World) => World } {
    const { api, rule, tenant } = this.#job;
    const sourced: Sourced = { stamps: [], missing: new Set(), isUnwatched: false };

    const read = async (from: Collection, name: string | undefined, live: () => Promise<readonly RawObject[]>) => {
      const kind = findKind(api, from);
      if (!kind || !rule.background.writes.some((one) => resourceName(one.kind) === resourceName(kind))) return live();
      // A tenant always reads through its confined world, which is what refuses another namespace.
      const confined = tenant ? await live() : undefined;
      const watch = this.#watchOf(kind, from.namespace, name, uid);
      sourced.isUnwatched ||= !watch;
      const found = confined ?? (watch && !isLive ? await this.#itemsOf(watch) : await live());
      if (name !== undefined && found.length === 0) sourced.missing.add(keyOf({ namespace: from.namespace, name }));
      sourced.stamps.push(...found.map((object) => `${keyOf(object.metadata)} ${stampOf(object)}`));
      return found;
    };
    const over = (world: World): World => ({
      ...world,
      get: async (from, name) => (await read(from, name, async () => [(await world.get(from, name)) ?? []].flat()))[0],
      list: async (from, matchLabels) =>
        (await read(from, undefined, async () => world.list(from))).filter(({ metadata }) =>
          selects({ matchLabels }, metadata?.labels),
        ),
    });
    return Object.assign(sourced, { over });
  }

  #watchOf(kind: Resource, namespace: string, name: string | undefined, uid: string): Watch | undefined {
    const { watches, tenant, signal } = this.#job;
    // Any other name would need escaping in a selector.
    if (name !== undefined && (!/^[-\w.:]+$/.test(name) || (kind.namespaced && !namespace))) return undefined;
    const key = JSON.stringify([resourceName(kind), namespace, name]);
    let known = this.#watches.get(key);
    if (!known && this.#watches.size < MOST_WATCHES[tenant ? "ofTenant" : "ofCluster"]) {
      const readers = new Set<string>();
      const selection = { namespace: namespace || undefined, fieldSelector: name && `metadata.name=${name}` };
      const watch = watches.follow(
        kind,
        selection,
        (_, now, before) => now?.stamp === before?.stamp || readers.forEach(this.#wake),
        signal,
      );
      this.#watches.set(key, (known = { watch, readers }));
    }
    known?.readers.add(uid);
    return known?.watch;
  }

  async #itemsOf(watch: Watch): Promise<RawObject[]> {
    const isLoaded =
      watch.loaded || (await withDeadline(LOAD_TIMEOUT, this.#job.signal, (bound) => watch.whenLoaded(bound)));
    if (!isLoaded) throw watch.failure?.error ?? new Error(`cannot list ${resourceName(watch.resource)}`);
    return [...watch.values()].toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)).map(objectOf);
  }
}
