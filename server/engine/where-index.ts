// Finds the few of many `where`s that a write might match, so that a write does not pay for every exception.
import type { Where } from "../config/where.ts";
import type { Labels } from "../kube/selectors.ts";
import { headOf } from "../support/glob.ts";
import type { Scope } from "./scope.ts";

/** One key of a `where`, and texts of which a write that matches must have one, or have one that starts so. */
type Clue = [key: keyof Where, texts: readonly string[]];

export class WhereIndex<T> {
  readonly #items: readonly T[];
  /** The positions of the items, by key and by text. Each is filed under the one of its clues that fewest share. */
  readonly #filed = new Map<keyof Where, Map<string, number[]>>();
  readonly #unfiled: number[] = [];
  #longestText = 0;

  constructor(items: readonly T[], whereOf: (item: T) => Where | undefined) {
    this.#items = items;
    const clues = items.map((item) => cluesOf(whereOf(item) ?? {}));
    const counts = new Map<string, number>();
    for (const [key, texts] of clues.flat()) {
      for (const text of texts) counts.set(`${key} ${text}`, (counts.get(`${key} ${text}`) ?? 0) + 1);
    }
    const sharers = ([key, texts]: Clue) => Math.max(...texts.map((text) => counts.get(`${key} ${text}`) ?? 0));
    for (const [position, own] of clues.entries()) {
      const [best] = own.toSorted((a, b) => sharers(a) - sharers(b));
      if (best) this.#file(position, best);
      else this.#unfiled.push(position);
    }
  }

  /** In their given order. Each must still be matched. */
  async candidatesFor(scope: Scope): Promise<T[]> {
    const positions = new Set(this.#unfiled);
    for (const [key, byText] of this.#filed) {
      for (const text of (await this.#textsOf(scope, key)) ?? byText.keys()) {
        for (const position of byText.get(text) ?? []) positions.add(position);
      }
    }
    return [...positions].toSorted((a, b) => a - b).map((position) => this.#items[position] as T);
  }

  #file(position: number, [key, texts]: Clue): void {
    const byText = this.#filed.get(key) ?? new Map<string, number[]>();
    this.#filed.set(key, byText);
    for (const text of texts) {
      if (!byText.get(text)?.push(position)) byText.set(text, [position]);
      this.#longestText = Math.max(this.#longestText, text.length);
    }
  }

  /** Undefined where a read fails. Every item is then a candidate, and only one that needs the labels fails. */
  async #textsOf(scope: Scope, key: keyof Where): Promise<readonly string[] | undefined> {
    const startsOf = (text = "") =>
      Array.from({ length: Math.min(text.length, this.#longestText) + 1 }, (_, length) => text.slice(0, length));
    if (key === "namespaces") return startsOf(scope.namespace);
    if (key === "names") return scope.subjects.flatMap(({ names }) => names.flatMap((name) => startsOf(name)));
    if (key === "users") return startsOf(scope.user.username);
    if (key === "groups") return scope.user.groups ?? [];
    const sources = key === "labels" ? scope.subjects.map(({ labels }) => labels) : [() => scope.namespaceLabels()];
    const reads = sources.map(async (labels) => (typeof labels === "function" ? labels() : labels));
    return Promise.all(reads).then(
      (all) => all.flatMap((labels) => pairsOf(labels)),
      () => undefined,
    );
  }
}

const pairsOf = (labels: Labels = {}) => Object.entries(labels).map(([key, value]) => `${key}=${value}`);

function cluesOf(where: Where): Clue[] {
  const clues: Clue[] = [];
  for (const key of ["namespaces", "names", "users"] as const)
    if (where[key]) clues.push([key, where[key].map(headOf)]);
  if (where.groups) clues.push(["groups", where.groups]);
  for (const key of ["labels", "namespaceLabels"] as const) {
    for (const pair of pairsOf(where[key]?.matchLabels)) clues.push([key, [pair]]);
    for (const { key: label, operator, values = [] } of where[key]?.matchExpressions ?? []) {
      if (operator === "In") clues.push([key, values.map((value) => `${label}=${value}`)]);
    }
  }
  return clues;
}
