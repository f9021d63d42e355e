import { CelError } from "../errors.ts";
import { Opaque, type Value } from "./value.ts";

/** Fields that are computed when they are first read, as a policy's `variables` are. A failure is kept too. */
export class LazyFields extends Opaque {
  readonly type = "kubernetes.variables";
  readonly #compute: (name: string) => Value | undefined;
  #known: Map<string, Value | CelError | undefined> | undefined;

  constructor(compute: (name: string) => Value | undefined) {
    super();
    this.#compute = compute;
  }

  override field(name: string): Value | undefined {
    let known = this.#known?.get(name);
    if (known === undefined) {
      try {
        known = this.#compute(name);
      } catch (error) {
        if (!(error instanceof CelError)) throw error;
        known = error;
      }
      (this.#known ??= new Map()).set(name, known);
    }
    if (known instanceof CelError) throw known;
    return known;
  }
}
