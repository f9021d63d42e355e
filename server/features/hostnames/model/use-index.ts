import { ClaimIndex } from "./claim-index.ts";
import { isPublicSuffix } from "./claimable.ts";
import { parentOf, reachesInto, type Host } from "./names.ts";

/** A hostname that some object of a namespace carries. */
export interface Use extends Host {
  namespace: string;
}

interface UsesOfName {
  name: string;
  /** By namespace and wildcard, so that a thousand routes for one host cost a reader no more than one. */
  counted: Map<string, { use: Use; count: number }>;
}

const keyOf = ({ namespace, wildcard }: Use) => `${namespace}/${wildcard ?? ""}`;

/** Which namespaces use which hostnames. */
export class UseIndex {
  readonly #names = new ClaimIndex<UsesOfName>();

  /** Returns whether no other object made the same use. */
  add(use: Use): boolean {
    const { name, counted } = this.#names.get(use.name) ?? { name: use.name, counted: new Map() };
    const count = (counted.get(keyOf(use))?.count ?? 0) + 1;
    counted.set(keyOf(use), { use, count });
    this.#names.set({ name, counted });
    return count === 1;
  }

  /** Returns whether no other object makes the same use. */
  remove(use: Use): boolean {
    const counted = this.#names.get(use.name)?.counted;
    const entry = counted?.get(keyOf(use));
    if (!counted || !entry || --entry.count > 0) return false;
    counted.delete(keyOf(use));
    if (counted.size === 0) this.#names.delete(use.name);
    return true;
  }

  /** The uses of a name and of the names below it. */
  *within(name: string): Generator<Use> {
    yield* usesIn(this.#names.get(name));
    for (const below of this.#names.below(name)) yield* usesIn(below);
  }

  /** The wildcards above a name that match it or a name below it. `*.com` is none, or it would block every Domain. */
  wildcardsOver(name: string): Use[] {
    return this.#names
      .covering(parentOf(name))
      .flatMap(usesIn)
      .filter((use) => reachesInto(use, name) && !isPublicSuffix(use.name));
  }
}

function usesIn(entry: UsesOfName | undefined): Use[] {
  return Array.from(entry?.counted.values() ?? [], ({ use }) => use);
}
