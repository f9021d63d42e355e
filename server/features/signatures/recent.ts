/** A map that drops what was set longest ago, once its values weigh more than it may hold. */
export class Recent<T> {
  readonly #items = new Map<string, { value: T; weight: number }>();
  readonly #capacity: number;
  #weight = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get(key: string): T | undefined {
    return this.#items.get(key)?.value;
  }

  set(key: string, value: T, weight = 1): void {
    this.delete(key);
    this.#items.set(key, { value, weight });
    this.#weight += weight;
    for (const oldest of this.#items.keys()) {
      if (this.#weight <= this.#capacity) return;
      this.delete(oldest);
    }
  }

  delete(key: string): void {
    this.#weight -= this.#items.get(key)?.weight ?? 0;
    this.#items.delete(key);
  }

  values(): T[] {
    return [...this.#items.values()].map(({ value }) => value);
  }
}
