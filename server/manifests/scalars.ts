// What a scalar means. kubectl's YAML library (go-yaml v2) follows neither YAML 1.1 nor 1.2 exactly.

/** An integer is a bigint until it is used, since as a key it is spelt differently from a float of the same value. */
export type Scalar = string | boolean | bigint | number | null;

const words = (value: Scalar, spellings: string) => spellings.split(" ").map((word) => [word, value] as const);

const WORDS = new Map([
  ...words(true, "y Y yes Yes YES true True TRUE on On ON"),
  ...words(false, "n N no No NO false False FALSE off Off OFF"),
  ...words(null, " ~ null Null NULL"),
  ...words(Infinity, ".inf .Inf .INF +.inf +.Inf +.INF"),
  ...words(-Infinity, "-.inf -.Inf -.INF"),
  ...words(NaN, ".nan .NaN .NAN"),
]);

const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
/** After a leading point, an underscore counts only between digits. Otherwise it may stand anywhere but first. */
const FRACTION = /^\.\d+(_\d+)*(e[-+]?\d+(_\d+)*)?$/i;

/** A scalar with no quotes and no tag. Dates and numbers in base 60 are text. */
export function kubectlScalar(text: string): Scalar {
  const word = text.length > "false".length ? undefined : WORDS.get(text);
  if (word !== undefined) return word;
  // No number starts with a letter.
  if (text.charAt(0) >= "A" || (!/^[-+\d]/.test(text) && !FRACTION.test(text))) return text;
  const digits = text.replaceAll("_", "");
  return integerOf(digits) ?? (FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text);
}

/** The same in YAML 1.2, where `off` and `no` are text, and `010` is ten. */
export function standardScalar(text: string): Scalar {
  if (FLOAT.test(text) || /^(0x[\da-fA-F]+|0o[0-7]+)$/.test(text)) return Number(text);
  const word = WORDS.get(text);
  return word === undefined || (/^[yno]/i.test(text) && word !== null) ? text : word;
}

/** Only what fits Go's int64, or with no sign its uint64. */
function integerOf(text: string): bigint | undefined {
  const [, sign, digits] = INTEGER.exec(text.replace(/^0b([-+])/, "$10b")) ?? [];
  if (!digits) return undefined;
  const value = BigInt(digits.replace(/^0(?=\d)/, "0o")) * (sign === "-" ? -1n : 1n);
  return value === (sign ? BigInt.asIntN(64, value) : BigInt.asUintN(64, value)) ? value : undefined;
}

/** A scalar after a tag such as `!!int`. One that kubectl does not know makes it text. */
export function taggedScalar(tag: string, text: string): Scalar {
  const type = /^!!(binary|bool|float|int|null)$/.exec(tag)?.[1];
  if (!type) return text;
  if (type === "binary") return Buffer.from(text, "base64").toString();
  const value = kubectlScalar(text);
  if (type === "float" && typeof value === "bigint") return Number(value);
  const found: Record<string, string> = { boolean: "bool", bigint: "int", number: "float", object: "null" };
  if (found[typeof value] !== type) throw new Error(`"${text}" is not a !!${type}. Remove the tag.`);
  return value;
}

/** JSON's keys are text, so `on:` becomes "true" and `0x10:` becomes "16". */
export function keyText(key: NonNullable<Scalar>): string {
  if (typeof key !== "number") return String(key);
  const single = Math.fround(key);
  if (!Number.isFinite(single)) return Number.isNaN(single) ? ".nan" : single > 0 ? ".inf" : "-.inf";
  if (single === 0) return Object.is(single, -0) ? "-0" : "0";

  // Go's %g, with the fewest digits that tell one float32 from the next.
  let digits = 1;
  while (Math.fround(Number(single.toPrecision(digits))) !== single) digits++;
  const shortest = Number(single.toPrecision(digits));
  const isModest = Math.abs(shortest) >= 1e-4 && Math.abs(shortest) < 1e6;
  return isModest ? String(shortest) : shortest.toExponential().replace(/(?<=e[-+])\d$/, "0$&");
}
