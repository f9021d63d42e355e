// The schedule of a policy that deletes.
import { Cron } from "croner";
import { z } from "zod";
import { parseDuration, SECOND } from "../../support/time.ts";

/** The first time after that one, in UTC, or undefined if there is none. It throws if the text is no schedule. */
export function nextRun(text: string, after: number): number | undefined {
  const [, every] = /^@every\s+(\S+)$/.exec(text.trim()) ?? [];
  if (every) {
    const interval = parseDuration(every) ?? 0;
    if (interval < SECOND) throw new Error("the interval is under a second");
    // From a fixed origin, so that a new leader keeps the beat.
    return (Math.floor(after / interval) + 1) * interval;
  }
  const pattern = text
    .trim()
    .replace(/^@midnight$/, "@daily")
    .replaceAll("?", "*");
  if (!pattern.startsWith("@") && pattern.split(/\s+/).length !== 5) throw new Error("it needs five fields");
  // To cron, 5/15 is 5-59/15.
  const ranged = pattern.split(/\s+/).map((field, index) => field.replace(/(?<=^|,)(\d+)\//g, `$1-${LAST[index]}/`));
  return new Cron(ranged.join(" "), { utcOffset: 0 }).nextRun(new Date(after))?.getTime();
}

const LAST = [59, 23, 31, 12, 6];

export const schedule = z.string().refine((text) => {
  try {
    nextRun(text, 0);
    return true;
  } catch {
    return false;
  }
}, 'Write it as cron does, such as "*/5 * * * *" or "@daily".');

export const propagationPolicy = z.enum(["Foreground", "Background", "Orphan"]).optional();
