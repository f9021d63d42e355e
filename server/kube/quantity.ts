// Quantities as the API server reads them, and writes them back: `0.5` is `500m`, and `1024Mi` is `1Gi`.

export interface Quantity {
  /** In billionths, the finest that Kubernetes keeps. */
  nanos: bigint;
  format: "binary" | "decimal" | "exponent";
  /** Kubernetes holds a short quantity as an int64 times ten to this power, and any other as a big decimal. */
  scale: number | undefined;
  /** Kubernetes keeps the text of a quantity that passes its quick test for being canonical, which `1.500` does. */
  isKept: boolean;
}

const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const QUANTITY = /^(?!$)([-+]?)(\d{0,99})(?:\.(\d{0,99}))?(?:([KMGTPE]i)|[eE]([-+]?\d{1,3})|([numkMGTPE]?))$/;
/** Most are, and this saves the arithmetic. */
const PLAINLY_CANONICAL = /^[1-9]\d{0,2}(?:m|[KMG]i)?$/;

export const NANO = 1n;
export const MILLI = 10n ** 6n;
const ONE = 10n ** 9n;
const MAX_BINARY = (2n ** 63n - 1n) * ONE;

/** Rounded up to a multiple of the step. What is no quantity is left for the API server to refuse. */
export function canonicalQuantity(written: unknown, step = MILLI): unknown {
  if (typeof written === "string" && PLAINLY_CANONICAL.test(written)) return written;
  const quantity = parse(written);
  if (!quantity) return written;
  const nanos = divideUp(quantity.nanos, step) * step;
  return quantity.isKept && nanos === quantity.nanos ? String(written).trim() : printQuantity({ ...quantity, nanos });
}

/** In the format of the first that is not zero. */
export function sumOfQuantities(items: readonly unknown[]): string {
  const terms = items.flatMap((item) => parse(item) ?? []);
  const { format = "decimal" } = terms.find(({ nanos }) => nanos !== 0n) ?? {};
  return printQuantity({ format, nanos: terms.reduce((sum, { nanos }) => sum + nanos, 0n) });
}

/** Zero for what is absent. */
export const nanosOf = (written: unknown): bigint => parse(written)?.nanos ?? 0n;

/** A quantity as a number, near enough to compare. NaN if it is no quantity. */
export const amountOf = (written: string | number): number => Number(`${parse(written)?.nanos}e-9`);

/** A field of an object, which may be a number or have spaces around it. */
const parse = (written: unknown) =>
  ["string", "number"].includes(typeof written) ? parseQuantity(String(written).trim()) : undefined;

export function parseQuantity(text: string): Quantity | undefined {
  const match = QUANTITY.exec(text);
  if (!match) return undefined;
  const [, sign, padded = "", fraction = "", binary, exponent, decimal = ""] = match;
  const digits = (padded.replace(/^0+/, "") || "0") + fraction;
  const scale = (exponent ? Number(exponent) : 3 * DECIMAL.indexOf(decimal) - 9) - fraction.length;
  const power = BINARY.indexOf(binary ?? "");

  const scaled = BigInt(digits) * 1024n ** BigInt(power) * ONE;
  const exact = scale < 0 ? divideUp(scaled, 10n ** BigInt(-scale)) : scaled * 10n ** BigInt(scale);
  const size = binary && exact > MAX_BINARY ? MAX_BINARY : exact;
  const isShort = binary ? !fraction && digits.length + 3 * power < 15 : digits.length <= 18 && scale >= -9;
  if (!isShort && !padded && !fraction) return undefined;
  return {
    nanos: sign === "-" ? -size : size,
    format: binary ? "binary" : exponent ? "exponent" : "decimal",
    scale: isShort ? scale : undefined,
    isKept: isShort && (binary ? BigInt(digits) % 8n !== 0n : scale % 3 === 0 && !/^0|000$/.test(digits)),
  };
}

export function printQuantity({ nanos, format }: Pick<Quantity, "nanos" | "format">): string {
  if (nanos === 0n) return "0";
  const isBinary = format === "binary" && nanos % ONE === 0n && (nanos >= 1024n * ONE || nanos <= -1024n * ONE);
  const [base, suffixes] = isBinary ? [1024n, BINARY] : [1000n, DECIMAL];
  let [amount, power] = [isBinary ? nanos / ONE : nanos, 0];
  while (amount % base === 0n && (format === "exponent" || power < suffixes.length - 1)) {
    amount /= base;
    power++;
  }
  const exponent = 3 * power - 9;
  return `${amount}${format === "exponent" && exponent !== 0 ? `e${exponent}` : suffixes[power]}`;
}

/** Away from zero. */
function divideUp(amount: bigint, divisor: bigint): bigint {
  return (amount + (amount < 0n ? 1n - divisor : divisor - 1n)) / divisor;
}
