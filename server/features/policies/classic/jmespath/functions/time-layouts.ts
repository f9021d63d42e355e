// Go describes the form of a time by writing out one moment: Mon Jan 2 15:04:05 MST 2006.
import { fail, quoted } from "../../../../../cel/errors.ts";
import { parseTimestamp } from "../../../../../cel/libraries/time.ts";
import type { Timestamp } from "../../../../../cel/values/time.ts";

const MONTHS = "january february march april may june july august september october november december".split(" ");
const DAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const short = (names: string[]) => names.map((name) => name.slice(0, 3));

const ELEMENT =
  /(January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|2006|002|__2|0[1-6]|15|_2(?!006)|[1-5]|PM|pm|[-Z]07(?::00:00|0000|:00|00)?|[.,](?:0+|9+)(?!\d)| +)/;

type Part = "year" | "month" | "day" | "yearDay" | "hour" | "half" | "minute" | "second" | "fraction" | "zone";

/** What each element matches, and the part of the time that it gives. */
const ELEMENTS: Record<string, [string, Part?]> = {
  January: [MONTHS.join("|"), "month"],
  Jan: [short(MONTHS).join("|"), "month"],
  Monday: [DAYS.join("|")],
  Mon: [short(DAYS).join("|")],
  // Go knows no zone by its name but the machine's own, and takes the others for UTC.
  MST: ["GMT[-+]\\d+|[A-Z]{3,5}|[-+]\\d+"],
  "2006": ["\\d{4}", "year"],
  "06": ["\\d\\d", "year"],
  "01": ["\\d\\d", "month"],
  "1": ["\\d\\d?", "month"],
  "02": ["\\d\\d", "day"],
  "2": ["\\d\\d?", "day"],
  _2: [" ?\\d\\d?", "day"],
  "002": ["\\d{3}", "yearDay"],
  __2: [" {0,2}\\d{1,3}", "yearDay"],
  "15": ["\\d\\d?", "hour"],
  "03": ["0\\d|1[0-2]", "hour"],
  "3": ["1[0-2]|0?\\d", "hour"],
  "04": ["\\d\\d", "minute"],
  "4": ["\\d\\d?", "minute"],
  "05": ["\\d\\d", "second"],
  "5": ["\\d\\d?", "second"],
  PM: ["[AP]M", "half"],
  pm: ["[ap]m", "half"],
};

function formOf(element: string): [string, Part?] {
  if (element.startsWith(" ")) return [" +|$"];
  if (/^[.,]0/.test(element)) return [`[.,]\\d{${element.length - 1}}`, "fraction"];
  if (/^[.,]9/.test(element)) return ["(?:[.,]\\d+)?", "fraction"];
  const offset = `[-+]${element.slice(1).replace(/\d/g, "\\d")}`;
  return ELEMENTS[element] ?? [element.startsWith("Z") ? `Z|${offset}` : offset, "zone"];
}

function partsIn(layout: string, text: string): Partial<Record<Part, string>> | undefined {
  const parts: Partial<Record<Part, string>> = {};
  const pieces = layout.split(ELEMENT);
  let rest = text;
  for (const [index, piece] of pieces.entries()) {
    const [form, part] = index % 2 === 1 ? formOf(piece) : [];
    const found = form ? new RegExp(`^(?:${form})`, /^(Jan|Mon)/.test(piece) ? "i" : "").exec(rest)?.[0] : piece;
    if (found === undefined || !rest.startsWith(found)) return undefined;
    if (part) parts[part] = found.trim();
    rest = rest.slice(found.length);
    // Seconds may have a fraction that the layout does not mention.
    if (part === "second" && !(pieces[index + 1] === "" && /^[.,]/.test(pieces[index + 2] ?? ""))) {
      parts.fraction = /^[.,]\d+/.exec(rest)?.[0] ?? "";
      rest = rest.slice(parts.fraction.length);
    }
  }
  return rest === "" ? parts : undefined;
}

const two = (value: string | number) => String(value).padStart(2, "0");

export function parseTimeAs(layout: string, text: string): Timestamp {
  const parts = partsIn(layout, text) ?? fail(`${quoted(text)} does not have the form ${quoted(layout)}`);
  const { year = "0001", month = "1", day = "1", hour = "0", minute = "0", second = "0", zone = "Z", half } = parts;
  const fullYear = year.length === 2 ? `${year >= "69" ? 19 : 20}${year}` : year;
  const monthNumber = short(MONTHS).indexOf(month.slice(0, 3).toLowerCase()) + 1 || month;
  const date = parts.yearDay
    ? new Date(Date.UTC(2000 + (Number(fullYear) % 400), 0, Number(parts.yearDay))).toISOString().slice(5, 10)
    : `${two(monthNumber)}-${two(day)}`;
  const hours = half && Number(hour) <= 12 ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : hour;
  const offset = zone
    .replaceAll(":", "")
    .replace(/^(.\d\d)(\d\d)?.*/, (_, whole: string, part = "00") => `${whole}:${part}`);
  return parseTimestamp(
    `${fullYear}-${date}T${two(hours)}:${two(minute)}:${two(second)}${parts.fraction ?? ""}${offset}`,
  );
}
