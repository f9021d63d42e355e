import type { Meter } from "../../../cel/values/value.ts";
import type { Fields } from "../../../support/json.ts";

/** The variables that a rule can read, and the meter that its work is charged to. An inner name hides an outer one. */
export class Scope {
  readonly meter: Meter;
  readonly #outer: Scope | undefined;
  #values: Fields;
  #unloaded: { name: string; load: () => unknown } | undefined;

  constructor(values: Fields, meter: Meter, outer?: Scope) {
    this.#values = values;
    this.meter = meter;
    this.#outer = outer;
  }

  withValues(values: Fields): Scope {
    return new Scope(values, this.meter, this);
  }

  /** Adds a variable that is loaded when it is first read. If `load` throws, the next read tries again. */
  with(name: string, load: () => unknown): Scope {
    const inner = this.withValues(NO_VALUES);
    inner.#unloaded = { name, load };
    return inner;
  }

  /** Undefined if there is no such variable. */
  get(name: string): unknown {
    if (this.#unloaded?.name === name) {
      this.#values = { [name]: this.#unloaded.load() };
      this.#unloaded = undefined;
    }
    return Object.hasOwn(this.#values, name) ? this.#values[name] : this.#outer?.get(name);
  }

  /** Every variable that is loaded, which is what `@` stands for. */
  loaded(): Fields {
    return { ...this.#outer?.loaded(), ...this.#values };
  }
}

export const NO_VALUES: Fields = {};
