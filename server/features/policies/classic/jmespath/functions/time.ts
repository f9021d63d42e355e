// Kyverno's functions on times, which are text in RFC 3339.
import { fail, quoted } from "../../../../../cel/errors.ts";
import { parseDuration, parseTimestamp } from "../../../../../cel/libraries/time.ts";
import { MAX_INT, MIN_INT } from "../../../../../cel/values/numbers.ts";
import { SECOND, Timestamp } from "../../../../../cel/values/time.ts";
import type { Meter } from "../../../../../cel/values/value.ts";
import { toCron, truncateTime } from "../../../cel/libraries/helpers.ts";
import { formatDuration } from "../../durations.ts";
import type { Functions } from "../calls.ts";
import { parseTimeAs } from "./time-layouts.ts";

const TIME_COST = 30;

const now = () => new Timestamp(BigInt(Date.now()) * 1_000_000n);
const format = (time: Timestamp) => time.plain().replace(/\.\d+/, "");
const nanosOf = (text: string) => parseTimestamp(text).nanos;

function between(start: Timestamp, end: Timestamp): string {
  const nanos = end.nanos - start.nanos;
  return formatDuration(nanos > MAX_INT ? MAX_INT : nanos < MIN_INT ? MIN_INT : nanos);
}

const isWhole = (text: string) => /^[-+]?\d{1,18}$/.test(text);

const functions: Record<string, (...args: string[]) => unknown> = {
  "time_now()": () => format(now()),
  "time_now_utc()": () => format(now()),
  "time_utc(string)": (time) => format(new Timestamp(nanosOf(time))),
  "time_before(string, string)": (a, b) => nanosOf(a) < nanosOf(b),
  "time_after(string, string)": (a, b) => nanosOf(a) > nanosOf(b),
  "time_between(string, string, string)"(time, start, end) {
    const [at, from, to] = [nanosOf(time), nanosOf(start), nanosOf(end)];
    return from < at && at < to;
  },
  "time_diff(string, string)": (start, end) => between(parseTimestamp(start), parseTimestamp(end)),
  "time_since(string, string, string)"(layout, start, end) {
    const parse = (text: string) => (layout ? parseTimeAs(layout, text) : parseTimestamp(text));
    return between(parse(start), end ? parse(end) : now());
  },
  "time_add(string, string)"(time, duration) {
    const { nanos, offset } = parseTimestamp(time);
    return format(new Timestamp(nanos + parseDuration(duration).nanos, offset));
  },
  "time_truncate(string, string)": (time, unit) => format(truncateTime(parseTimestamp(time), parseDuration(unit))),
  "time_to_cron(string)"(time) {
    const { milliseconds, offset } = parseTimestamp(time);
    return toCron({ milliseconds: milliseconds + offset * 60_000 });
  },
  "time_parse(string, string)"(layout, text) {
    if (!isWhole(layout)) return format(parseTimeAs(layout, text));
    return format(
      new Timestamp(isWhole(text) ? BigInt(text) * SECOND : fail(`${quoted(text)} is no count of seconds`)),
    );
  },
};

const charged = (run: (...args: string[]) => unknown) =>
  function (this: Meter, ...args: string[]) {
    this.charge(TIME_COST + args.join("").length * 2);
    return run(...args);
  };

export const time: Functions = Object.fromEntries(Object.entries(functions).map(([name, run]) => [name, charged(run)]));
