import { parseQuantity } from "../../kube/quantity.ts";
import { fail, quoted } from "../errors.ts";
import type { Implementation, Library } from "../library.ts";
import { sign } from "../values/compare.ts";
import { bigintOf, type Int, int, MAX_INT, MIN_INT } from "../values/numbers.ts";
import { Opaque } from "../values/value.ts";

const TYPE = "kubernetes.Quantity";
const fits = (value: bigint) => value >= MIN_INT && value <= MAX_INT;

/** Kubernetes holds a quantity as digits times a power of ten: in an int64 while they fit, and else in a big decimal. */
interface Held {
  nanos: bigint;
  scale: number;
  isBig: boolean;
}

const digitsOf = (nanos: bigint, scale: number) => nanos / 10n ** BigInt(scale + 9);

/** Some answers depend on how it is held, and not on its amount alone: `1000m` is no integer. */
class Quantity extends Opaque {
  readonly type = TYPE;
  readonly held: Held;
  readonly #isComputed: boolean;

  constructor(held: Held, isComputed = false) {
    super();
    this.held = held;
    this.#isComputed = isComputed;
  }

  override equals(other: this): boolean {
    if (other.#isComputed) fail("Kubernetes takes no sum or difference on the right of ==. Use compareTo()");
    return this.nanos === other.nanos;
  }

  get nanos(): bigint {
    return this.held.nanos;
  }

  get isInteger(): boolean {
    return !this.held.isBig && this.held.scale >= 0 && fits(digitsOf(this.nanos, 0));
  }

  get approximation(): number {
    const { nanos, scale } = this.held;
    return Number(digitsOf(nanos, scale)) * (scale < 0 ? 1 / Number(`1e${-scale}`) : Number(`1e${scale}`));
  }

  plus(other: Held, factor: bigint): Quantity {
    const terms = [this.held, other];
    const nanos = this.nanos + factor * other.nanos;
    const isBig = terms.some((term) => term.isBig);
    const counted = isBig ? terms : terms.filter((term) => term.nanos !== 0n);
    const scale = counted.length > 0 ? Math.min(...counted.map((term) => term.scale)) : this.held.scale;
    const overflows = [nanos, this.nanos, other.nanos].some((amount) => !fits(digitsOf(amount, scale)));
    return new Quantity({ nanos, scale, isBig: isBig || overflows }, true);
  }

  /** Kubernetes negates in an int64, where the least is its own negative. */
  minus(other: Held): Quantity {
    const wrapped = digitsOf(other.nanos, other.scale) === MIN_INT && this.plus(other, 1n);
    return wrapped && !wrapped.held.isBig ? wrapped : this.plus(other, -1n);
  }
}

function quantity(text: string): Quantity {
  const { nanos, scale } = parseQuantity(text) ?? fail(`${quoted(text)} is no quantity, such as 100m or 128Mi`);
  // A binary quantity that is too large is replaced by the largest int64.
  const isCapped = text.endsWith("i") && [MAX_INT, -MAX_INT].includes(digitsOf(nanos, 0));
  return new Quantity({ nanos, scale: scale ?? (isCapped ? 0 : -9), isBig: scale === undefined });
}

const whole = (value: Int): Held => ({ nanos: bigintOf(value) * 10n ** 9n, scale: 0, isBig: false });

/** The comparisons that quantities and versions share. */
export const comparisons = <T>(type: string, compare: (a: T, b: T) => number): Record<string, Implementation> => ({
  [`<${type}>.compareTo(${type}) -> int`]: compare,
  [`<${type}>.isLessThan(${type}) -> bool`]: (a: T, b: T) => compare(a, b) < 0,
  [`<${type}>.isGreaterThan(${type}) -> bool`]: (a: T, b: T) => compare(a, b) > 0,
});

export const quantities: Library = {
  name: "quantity",
  callCost: 5,
  functions: {
    [`quantity(string) -> ${TYPE}`]: quantity,
    "isQuantity(string) -> bool": (text: string) => parseQuantity(text) !== undefined,
    [`sign(${TYPE}) -> int`]: ({ nanos }: Quantity) => sign(nanos, 0n),
    [`<${TYPE}>.isInteger() -> bool`]: ({ isInteger }: Quantity) => isInteger,
    [`<${TYPE}>.asInteger() -> int`]: ({ isInteger, nanos }: Quantity) =>
      isInteger ? int(digitsOf(nanos, 0)) : fail("cannot convert the quantity to an integer"),
    [`<${TYPE}>.asApproximateFloat() -> double`]: ({ approximation }: Quantity) => approximation,
    [`<${TYPE}>.add(${TYPE}) -> ${TYPE}`]: (a: Quantity, b: Quantity) => a.plus(b.held, 1n),
    [`<${TYPE}>.add(int) -> ${TYPE}`]: (a: Quantity, b: Int) => a.plus(whole(b), 1n),
    [`<${TYPE}>.sub(${TYPE}) -> ${TYPE}`]: (a: Quantity, b: Quantity) => a.minus(b.held),
    [`<${TYPE}>.sub(int) -> ${TYPE}`]: (a: Quantity, b: Int) => a.minus(whole(b)),
    ...comparisons(TYPE, (a: Quantity, b: Quantity) => sign(a.nanos, b.nanos)),
  },
};
