import { CelError } from "../errors.ts";
import { Opaque, type Value } from "./value.ts";

/** Fields that are computed when they are first read, as a policy's `variables` are. A failure is kept too. */
export class LazyFields extends Opaque {
  readonly type = "kubernetes.variables";
  readonly #compute: (name: string) => Value | undefined;
  readonly #known = new Map<string, Value | CelError | undefined>();

  constructor(compute: (name: string) => Value | undefined) {
    super();
    this.#compute = compute;
  }

  override field(name: string): Value | undefined {
    if (!this.#known.has(name)) {
      try {
        this.#known.set(name, this.#compute(name));
      } catch (error) {
        if (!(error instanceof CelError)) throw error;
        this.#known.set(name, error);
      }
    }
    const known = this.#known.get(name);
    if (known instanceof CelError) throw known;
    return known;
  }
}
