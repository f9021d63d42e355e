import { fail, quoted } from "../errors.ts";
import type { Implementation } from "../library.ts";
import type { Evaluation } from "../run/evaluation.ts";
import { bigintOf, type Int, int } from "../values/numbers.ts";
import { Duration, SECOND, Timestamp } from "../values/time.ts";

const [MINUTE_MS, DAY_MS] = [60_000, 86_400_000];
const UNITS: Record<string, bigint> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: SECOND / 1000n,
  s: SECOND,
  m: 60n * SECOND,
  h: 3600n * SECOND,
};

/** As Go reads it: `1h30m`, `-1.5s`. */
export function parseDuration(text: string): Duration {
  const body = text.replace(/^[-+]/, "");
  let [nanos, length] = [0n, 0];
  for (const [term, whole, fraction, unit] of body.matchAll(/(?=\.?\d)(\d{0,30})(?:\.(\d*))?([nuµμm]?s|m|h)/gy)) {
    const [size, digits] = [UNITS[unit ?? ""] ?? 0n, fraction?.slice(0, 18) ?? ""];
    nanos += BigInt(whole ?? 0) * size + BigInt(Math.trunc(Number(digits) * (Number(size) / 10 ** digits.length)));
    length += term.length;
  }
  if (body !== "0" && (length === 0 || length < body.length)) fail(`${quoted(text)} is no duration, such as 1h30m`);
  return new Duration(text.startsWith("-") ? -nanos : nanos);
}

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(\d?\d:\d\d:\d\d)(?:[.,](\d+))?(?:Z|([-+])([01]\d|2[0-4]):([0-5]\d|60))$/;

export function parseTimestamp(text: string): Timestamp {
  const [, date, time = "", fraction = "", sign, hours = 0, minutes = 0] = RFC_3339.exec(text) ?? [];
  const local = `${date}T${time.padStart(8, "0")}.000Z`;
  // A Date takes February 30 for a day in March.
  if (new Date(local).toJSON() !== local) fail(`${quoted(text)} is no timestamp, such as 2030-01-31T12:00:00Z`);
  const offset = (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
  const nanos =
    BigInt(Date.parse(local) - offset * MINUTE_MS) * 10n ** 6n + BigInt(fraction.slice(0, 9).padEnd(9, "0"));
  return new Timestamp(nanos, offset);
}

const zones = new Map<string, Intl.DateTimeFormat>();
/** Asking Intl takes about as long as this much other work. */
const ZONE_COST = 100;

/** How far a zone, given by name or as `-08:00`, is ahead of UTC at that time, in milliseconds. */
function offsetOf(zone: string, time: number, evaluation: Evaluation): number {
  if (zone === "" || zone === "UTC") return 0;
  let written = zone;
  if (!zone.includes(":")) {
    evaluation.charge(zones.has(zone) ? ZONE_COST : 10 * ZONE_COST);
    written = formatOf(zone).format(time).replace(/.*GMT/, "") || "0:0";
  }
  const [, sign, hours, minutes, seconds = 0] =
    /^([-+]?)(\d{1,4}):(\d{1,4})(?::(\d\d))?$/.exec(written) ?? unknownZone(zone);
  return (sign === "-" ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

function formatOf(timeZone: string): Intl.DateTimeFormat {
  try {
    const format = zones.get(timeZone) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
    // Intl ignores case, so the names that it takes are without number.
    if (zones.size < 1000) zones.set(timeZone, format);
    return format;
  } catch {
    return unknownZone(timeZone);
  }
}

const unknownZone = (zone: string) => fail(`there is no time zone ${quoted(zone)}`);

const PARTS: Record<string, (date: Date) => number> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDate: (date) => date.getUTCDate(),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDayOfWeek: (date) => date.getUTCDay(),
  getDayOfYear: (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS,
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

const getters = Object.entries(PARTS).flatMap(([name, partOf]) => {
  function get(this: Evaluation, { milliseconds }: Timestamp, zone = "UTC") {
    return partOf(new Date(milliseconds + offsetOf(zone, milliseconds, this)));
  }
  return [
    [`<timestamp>.${name}() -> int`, get],
    [`<timestamp>.${name}(string) -> int`, get],
  ] as const;
});

const later = (time: Timestamp, nanos: bigint) => new Timestamp(time.nanos + nanos, time.offset);

export const time: Record<string, Implementation> = {
  "timestamp(string) -> timestamp": parseTimestamp,
  "timestamp(int) -> timestamp": (seconds: Int) => new Timestamp(bigintOf(seconds) * SECOND),
  "duration(string) -> duration": parseDuration,
  "int(timestamp) -> int": ({ milliseconds }: Timestamp) => Math.floor(milliseconds / 1000),
  "int(duration) -> int": ({ nanos }: Duration) => int(nanos),
  "string(timestamp) -> string": (value: Timestamp) => value.plain(),
  "string(duration) -> string": (value: Duration) => value.plain(),

  "_+_(timestamp, duration) -> timestamp": (a: Timestamp, b: Duration) => later(a, b.nanos),
  "_+_(duration, timestamp) -> timestamp": (a: Duration, b: Timestamp) => later(b, a.nanos),
  "_+_(duration, duration) -> duration": (a: Duration, b: Duration) => new Duration(a.nanos + b.nanos),
  "_-_(timestamp, duration) -> timestamp": (a: Timestamp, b: Duration) => later(a, -b.nanos),
  "_-_(timestamp, timestamp) -> duration": (a: Timestamp, b: Timestamp) => new Duration(a.nanos - b.nanos),
  "_-_(duration, duration) -> duration": (a: Duration, b: Duration) => new Duration(a.nanos - b.nanos),

  ...Object.fromEntries(getters),
  "<duration>.getHours() -> int": ({ nanos }: Duration) => int(nanos / (3600n * SECOND)),
  "<duration>.getMinutes() -> int": ({ nanos }: Duration) => int(nanos / (60n * SECOND)),
  "<duration>.getSeconds() -> int": ({ nanos }: Duration) => int(nanos / SECOND),
  "<duration>.getMilliseconds() -> int": ({ nanos }: Duration) => int(nanos / 10n ** 6n),
};
