import { fail } from "../errors.ts";
import { Opaque, type Value } from "./value.ts";

/** A number, or a bigint where a number would lose digits. */
export type Int = number | bigint;

export const MAX_INT = 2n ** 63n - 1n;
export const MIN_INT = -(2n ** 63n);
export const MAX_UINT = 2n ** 64n - 1n;

export function int(value: bigint): Int {
  if (value > MAX_INT || value < MIN_INT) fail("integer overflow");
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export const bigintOf = (value: Int): bigint => (value === 2 ** 63 ? MAX_INT : BigInt(value));

export class Uint extends Opaque {
  readonly type = "uint";
  readonly value: bigint;

  constructor(value: bigint) {
    super();
    this.value = value < 0n || value > MAX_UINT ? fail("unsigned integer overflow") : value;
  }

  override plain(): Value {
    return Number(this.value);
  }
}

/** A double that would pass for an int if it were a bare number. */
export class WholeDouble extends Opaque {
  readonly type = "double";
  readonly value: number;

  constructor(value: number) {
    super();
    this.value = value;
  }

  override plain(): Value {
    return this.value;
  }
}

export const double = (value: number) => (Number.isInteger(value) ? new WholeDouble(value) : value);

/** What an int, a uint or a double amounts to. */
export function numberOf(value: Value): number | bigint | undefined {
  if (typeof value === "number") return value === 2 ** 63 ? MAX_INT : value;
  if (typeof value === "bigint") return value;
  return value instanceof Uint || value instanceof WholeDouble ? value.value : undefined;
}

/** As Go's `%g` prints it. */
export function printDouble(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf";
  if (value === 0) return Object.is(value, -0) ? "-0" : "0";
  const size = Math.abs(value);
  return size >= 1e-4 && size < 1e6 ? String(value) : value.toExponential().replace(/e([-+])(\d)$/, "e$10$2");
}

/** With the fewest digits that tell it apart, and no exponent. */
export const plainDouble = (value: number) =>
  String(value).replace(/(\d)\.?(\d*)e(.*)/, (_, first: string, rest: string, power: string) =>
    Number(power) < 0 ? `0.${"0".repeat(-Number(power) - 1)}${first}${rest}` : first + rest.padEnd(Number(power), "0"),
  );
