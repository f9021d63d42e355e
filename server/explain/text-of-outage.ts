import { groupBy } from "../support/collections.ts";
import { indented } from "../support/text.ts";
import type { Calls, Explanation } from "./explanation.ts";
import { sparesSome } from "./outage.ts";
import { namesOf } from "./text-of-writes.ts";

const WHY: Record<Calls, string> = {
  violations: "needs a replica for a write that does not plainly comply",
  "its-match": "has no skipIf, and needs a replica for each write that it matches",
  "every-write": "has no skipIf, and needs a replica for every write",
  "too-large": "shares a condition that is too large for the API server, and needs a replica for every write",
  "this-write": "needs a replica for it",
};

/** The worst first. */
const VERDICTS = [
  "Every write fails",
  "This write fails",
  "Only some writes go through",
  "Compliant writes go through",
  "Every write goes through",
  "This write goes through",
] as const;

function verdictOf({ name, outage: { survive, callers } }: Explanation): (typeof VERDICTS)[number] {
  const subject = name === undefined ? "Every write" : "This write";
  if (survive !== "some") return survive === "all" ? `${subject} goes through` : `${subject} fails`;
  return callers.every((one) => one.for === "violations")
    ? "Compliant writes go through"
    : "Only some writes go through";
}

export function outageLines(all: readonly Explanation[]): string[] {
  return VERDICTS.flatMap((verdict) => {
    const writes = all.filter((write) => verdictOf(write) === verdict);
    if (writes.length === 0) return [];
    return [verdict, ...indented([...(all.length > 1 ? [`on ${namesOf(writes)}`] : []), ...callerLines(writes)])];
  });
}

/** Where every write fails, only the rules that are to blame for that. */
function callerLines(writes: readonly Explanation[]): string[] {
  const calls = writes.flatMap((write) =>
    write.outage.callers
      .filter((caller) => write.outage.survive === "some" || !sparesSome(caller))
      .map((caller) => ({
        line: `${caller.rule} ${WHY[caller.for]}${caller.reason ? ` (${caller.reason})` : ""}`,
        write,
      })),
  );
  return [...groupBy(calls, ({ line }) => line)].map(([line, group]) =>
    group.length === writes.length ? line : `${line}: ${namesOf(group.map(({ write }) => write))}`,
  );
}
