// The API server gives all of a request's warnings 4,096 characters. Past that it cuts each to 256, and drops the last.
import { truncate } from "../support/text.ts";

const LONGEST_WHEN_CROWDED = 256;

/** One entry's share of the 4,096. What is left over is for the API server's own warnings and other webhooks'. */
export function warningRoom({ phase = "validate", isProbe = false, isOnlyEntry = true } = {}): number {
  // A probe's evidence is a warning too, and another entry's warnings must not crowd it out.
  if (isProbe) return LONGEST_WHEN_CROWDED;
  if (phase === "mutate") return 700;
  return isOnlyEntry ? 3100 : 1500;
}

/** The warnings of one source, such as a rule. `lines` may be only the first few of `count`. */
export interface WarningGroup {
  source: string;
  count: number;
  lines: readonly string[];
}

/** All the warnings, if they fit. Otherwise the sources take turns, and a last line counts what is left out. */
export function fitWarnings(groups: readonly WarningGroup[], room: number): string[] {
  const all = groups.flatMap(({ lines }) => lines);
  const isWhole = groups.every(({ count, lines }) => count === lines.length);
  if (isWhole && all.reduce((sum, line) => sum + line.length, 0) <= room) return all;

  const shown = groups.map((): string[] => []);
  const turns = groups
    .flatMap(({ lines }, group) => lines.map((line, turn) => ({ line, group, turn })))
    .toSorted((a, b) => a.turn - b.turn);
  let left = room - LONGEST_WHEN_CROWDED;
  for (const { line, group } of turns) {
    const short = shortened(line);
    if ((left -= short.length) < 0) break;
    shown[group]?.push(short);
  }

  const rest = groups
    .map(({ source, count }, group) => ({ source, count: count - (shown[group]?.length ?? 0) }))
    .filter(({ count }) => count > 0);
  if (rest.length === 0) return shown.flat();
  const total = rest.reduce((sum, { count }) => sum + count, 0);
  const bySource = rest.map(({ source, count }) => `${count} from ${source}`).join(", ");
  return [...shown.flat(), truncate(`and ${total} more: ${bySource}`, LONGEST_WHEN_CROWDED)];
}

/** Keeps the rule and code at the end, which an exception needs. */
function shortened(line: string): string {
  const [tag = ""] = / \[[^\s[]{1,128}\]$/.exec(line) ?? [];
  return truncate(line.slice(0, line.length - tag.length), LONGEST_WHEN_CROWDED - tag.length) + tag;
}
