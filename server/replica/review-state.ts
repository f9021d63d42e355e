import type { KubeObject, Resource } from "../kube/object.ts";
import { featureStateIn, type LiveOptions, type State } from "../rules/state.ts";
import type { LiveReads } from "./live-reads.ts";

/** What every review shares. `list` and `of` throw StateUnavailable while their caches are stale. */
export interface CachedState extends Pick<State, "list" | "of"> {
  /** Undefined on a miss, and while the kind's cache is stale. */
  find<T extends KubeObject>(kind: Resource<T>, name: string, namespace?: string): T | undefined;
}

/** The state on which one review is decided: the replica's caches, and the live reads that this review may make. */
export class ReviewState implements State {
  readonly #cached: CachedState;
  readonly #reads: LiveReads;
  readonly #liveFeatures: readonly object[];

  /** `liveFeatures` were read for this review, and stand in for the features' stale caches. */
  constructor(cached: CachedState, reads: LiveReads, liveFeatures: readonly object[] = []) {
    this.#cached = cached;
    this.#reads = reads;
    this.#liveFeatures = liveFeatures;
  }

  async get<T extends KubeObject>(kind: Resource<T>, name: string, namespace?: string): Promise<T | undefined> {
    const ref = { name, namespace: kind.namespaced ? namespace : undefined };
    return this.#cached.find(kind, name, ref.namespace) ?? this.#reads.get(kind, ref);
  }

  list<T extends KubeObject>(kind: Resource<T>, namespace?: string): T[] {
    return this.#cached.list(kind, namespace);
  }

  live<T extends KubeObject>(kind: Resource<T>, namespace?: string, options?: LiveOptions): Promise<T[]> {
    return this.#reads.list(kind, namespace, options);
  }

  of<T extends object>(type: new () => T): T {
    const isLive = this.#liveFeatures.some((value) => value instanceof type);
    return isLive ? featureStateIn(this.#liveFeatures, type) : this.#cached.of(type);
  }
}
