import { parseQuantity } from "../../kube/quantity.ts";
import { fail, quoted } from "../errors.ts";
import type { Implementation, Library } from "../library.ts";
import { sign } from "../values/compare.ts";
import { bigintOf, type Int, int, MAX_INT, MIN_INT } from "../values/numbers.ts";
import { Opaque } from "../values/value.ts";

const TYPE = "kubernetes.Quantity";
const fits = (value: bigint) => value >= MIN_INT && value <= MAX_INT;

/** Some answers depend on how Kubernetes holds a quantity, and not on its amount alone: `1000m` is no integer. */
class Quantity extends Opaque {
  readonly type = TYPE;
  readonly nanos: bigint;
  readonly scale: number | undefined;

  constructor({ nanos, scale }: { nanos: bigint; scale: number | undefined }) {
    super();
    this.nanos = nanos;
    this.scale = scale !== undefined && fits(nanos / 10n ** BigInt(scale + 9)) ? scale : undefined;
  }

  override equals(other: this): boolean {
    return this.nanos === other.nanos;
  }

  get isInteger(): boolean {
    return this.scale !== undefined && this.scale >= 0 && fits(this.nanos / 10n ** 9n);
  }

  get approximation(): number {
    const { nanos, scale = -9 } = this;
    const digits = Number(nanos / 10n ** BigInt(scale + 9));
    return digits * (scale < 0 ? 1 / Number(`1e${-scale}`) : Number(`1e${scale}`));
  }

  plus({ nanos, scale }: Quantity, factor: bigint): Quantity {
    const sum = this.nanos + factor * nanos;
    if (scale === undefined || this.scale === undefined) return new Quantity({ nanos: sum, scale: undefined });
    return new Quantity({
      nanos: sum,
      scale: nanos === 0n ? this.scale : this.nanos === 0n ? scale : Math.min(scale, this.scale),
    });
  }
}

const whole = (value: Int) => new Quantity({ nanos: bigintOf(value) * 10n ** 9n, scale: 0 });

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
    [`quantity(string) -> ${TYPE}`]: (text: string) =>
      new Quantity(parseQuantity(text) ?? fail(`${quoted(text)} is no quantity, such as 100m or 128Mi`)),
    "isQuantity(string) -> bool": (text: string) => parseQuantity(text) !== undefined,
    [`sign(${TYPE}) -> int`]: ({ nanos }: Quantity) => sign(nanos, 0n),
    [`<${TYPE}>.isInteger() -> bool`]: ({ isInteger }: Quantity) => isInteger,
    [`<${TYPE}>.asInteger() -> int`]: ({ isInteger, nanos }: Quantity) =>
      isInteger ? int(nanos / 10n ** 9n) : fail("cannot convert the quantity to an integer"),
    [`<${TYPE}>.asApproximateFloat() -> double`]: ({ approximation }: Quantity) => approximation,
    [`<${TYPE}>.add(${TYPE}) -> ${TYPE}`]: (a: Quantity, b: Quantity) => a.plus(b, 1n),
    [`<${TYPE}>.add(int) -> ${TYPE}`]: (a: Quantity, b: Int) => a.plus(whole(b), 1n),
    [`<${TYPE}>.sub(${TYPE}) -> ${TYPE}`]: (a: Quantity, b: Quantity) => a.plus(b, -1n),
    [`<${TYPE}>.sub(int) -> ${TYPE}`]: (a: Quantity, b: Int) => a.plus(whole(b), -1n),
    ...comparisons(TYPE, (a: Quantity, b: Quantity) => sign(a.nanos, b.nanos)),
  },
};
