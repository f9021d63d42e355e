// The objects that carry a rule's labels, by trigger.
import { resourceName, type Resource } from "../../../kube/object.ts";
import type { Generating } from "../../policies/background.ts";
import type { Job } from "../job.ts";
import { objectOf, type Seen } from "../watches.ts";
import { keyFor, ownerOf, selectorFor, triggerUidOf } from "./objects.ts";

export interface Owned {
  kind: Resource;
  seen: Seen;
}

export class Downstream {
  readonly loaded: Promise<unknown>;
  readonly #byTrigger = new Map<string, Map<string, Owned>>();

  /** `kinds` includes those that only an earlier generation of the policy made. Nothing waits for those. */
  constructor(job: Job<Generating>, kinds: readonly Resource[], onChange: (uid: string, key: string) => void) {
    const { rule, tenant, signal } = job;
    const owner = ownerOf(job);
    const index = (kind: Resource, seen: Seen | undefined, isThere: boolean) => {
      const uid = seen && triggerUidOf(objectOf(seen), owner);
      if (!uid) return;
      const key = keyFor(kind, seen);
      const owned = this.#byTrigger.get(uid) ?? new Map<string, Owned>();
      if (isThere) owned.set(key, { kind, seen });
      else owned.delete(key);
      if (owned.size > 0) this.#byTrigger.set(uid, owned);
      else this.#byTrigger.delete(uid);
      onChange(uid, key);
    };
    const loading = kinds.flatMap((kind) => {
      const selection = { namespace: tenant, labelSelector: selectorFor(owner) };
      const watch = job.watches.follow(
        kind,
        selection,
        (_, now, before) => {
          index(kind, before, false);
          index(kind, now, true);
        },
        signal,
      );
      const isCurrent = rule.background.writes.some((one) => resourceName(one.kind) === resourceName(kind));
      return isCurrent ? watch.whenLoaded(signal) : [];
    });
    this.loaded = Promise.all(loading);
  }

  /** By key. */
  of(uid: string): ReadonlyMap<string, Owned> {
    return this.#byTrigger.get(uid) ?? new Map();
  }
}
