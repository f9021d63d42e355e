// Text as Go prints it, where that shows in a value.
import { quote } from "./strings.ts";

/** `%q` */
export const goQuoted = (text: string) =>
  quote(text).replace(/[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (char) => {
    const code = char.codePointAt(0) ?? 0;
    const [letter, width] = code < 0x80 ? ["x", 2] : code <= 0xffff ? ["u", 4] : ["U", 8];
    return `\\${letter}${code.toString(16).padStart(width, "0")}`;
  });

/** That JavaScript prints after the point. */
const MOST_DIGITS = 100;

/** Go rounds a tie to the even digit, and JavaScript rounds it up.  */
function tiesToEven(rounded: string, exact: string, precision: number): string {
  const end = exact.indexOf(".") + 1 + precision;
  const kept = exact.slice(0, end).replace(/\.$/, "");
  return /[02468]$/.test(kept) && /^50*(e|$)/.test(exact.slice(end)) ? kept + exact.replace(/^[^e]*/, "") : rounded;
}

/** `%.Nf` */
export function fixed(value: number, precision: number): string {
  if (Object.is(value, -0)) return `-${fixed(0, precision)}`;
  if (Math.abs(value) >= 1e21) return `${BigInt(value)}${(0).toFixed(precision).slice(1)}`;
  return tiesToEven(value.toFixed(precision), value.toFixed(MOST_DIGITS), precision);
}

/** `%.Ne` */
export const scientific = (value: number, precision: number) =>
  tiesToEven(value.toExponential(precision), value.toExponential(MOST_DIGITS), precision).replace(
    /e([-+])(\d)$/,
    "e$10$2",
  );
