import { distance } from "fastest-levenshtein";

/** Control and invisible characters, and the `##[` that starts a command to a CI runner anywhere in a line. */
const ACTIVE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]|#(?=#\w{0,16}\[)/gu;

/** GitHub Actions also obeys a line such as `::warning::text`. */
const WORKFLOW_COMMAND = /^(\s*):(?=:.*::)/;

/** One line of users' text, escaped so that it cannot act on a terminal, a CI runner or a header. */
export function printable(text: string): string {
  return text
    .replace(ACTIVE, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`)
    .replace(WORKFLOW_COMMAND, "$1\\u{3a}");
}

export const printableLines = (text: string): string => text.split("\n").map(printable).join("\n");

/** The same for JSON, in its own escapes, so that it parses to the same value. */
export function printableJson(json: string): string {
  const escape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json.replace(ACTIVE, (char) => (char === "\n" ? char : char.split("").map(escape).join("")));
}

/** What a command prints for `-o json`. */
export const formatJson = (value: unknown): string => printableJson(`${JSON.stringify(value, undefined, 2)}\n`);

/** The same for an XML attribute or element. */
export function printableXml(text: string): string {
  return printable(text)
    .replace(/[\p{Cs}\uFFFE\uFFFF]/gu, "\uFFFD")
    .replace(/[<>&"]/g, (char) => `&#${char.charCodeAt(0)};`);
}

/** The lines of a table, with each column as wide as its widest cell. */
export function aligned(grid: readonly (readonly string[])[]): string[] {
  const widths = (grid[0] ?? []).map((_, column) => Math.max(...grid.map((line) => line[column]?.length ?? 0)));
  return grid.map((line) =>
    line
      .map((text, column) => text.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

export const indented = (lines: readonly string[]) => lines.map((line) => `  ${line}`);

export function truncate(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 3)}...` : text;
}

/** The hint that follows an unknown name: a valid one that is close to it, or else what there is to choose from. */
export function didYouMean(name: string, valid: readonly string[]): string {
  if (valid.length === 0) return "Remove it.";
  const gap = (other: string) => distance(lettersOf(name), lettersOf(other));
  const [nearest] = valid
    .filter((other) => isClose(lettersOf(name), lettersOf(other)))
    .toSorted((a, b) => gap(a) - gap(b));
  if (nearest !== undefined) return `Did you mean "${nearest}"?`;
  return `Choose from ${valid.slice(0, MAX_CHOICES).join(", ")}${valid.length > MAX_CHOICES ? " and others" : ""}.`;
}

const MAX_CHOICES = 30;

const lettersOf = (name: string) => name.toLowerCase().replace(/["_-]/g, "");

/** One is the start or the end of the other, or they differ by a swap or by one slip in four letters. */
function isClose(a: string, b: string): boolean {
  const [short, long] = a.length < b.length ? [a, b] : [b, a];
  if (short.length >= 4 && (long.startsWith(short) || long.endsWith(short))) return true;
  return distance(a, b) <= Math.min(3, Math.floor((long.length + 1) / 4)) || areSwapped(a, b);
}

/** Whether the two differ in no more than their case and one letter, or one swap. */
export function isSlipOf(written: string, name: string): boolean {
  const [a, b] = [written.toLowerCase(), name.toLowerCase()];
  return distance(a, b) <= 1 || areSwapped(a, b);
}

function areSwapped(a: string, b: string): boolean {
  const sorted = (word: string) => word.split("").toSorted().join("");
  return distance(a, b) === 2 && sorted(a) === sorted(b);
}
