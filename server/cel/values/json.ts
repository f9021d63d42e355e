import { CHARACTER_COST } from "./compare.ts";
import { entriesOf } from "./maps.ts";
import { isList, type Meter, Opaque, type Value } from "./value.ts";

/** A copy as plain JSON. It is charged for, since a cheap expression can make a list that holds one list many times. */
export function toJson(value: Value, meter: Meter): unknown {
  meter.charge(1);
  if (typeof value === "string" || value instanceof Uint8Array) meter.charge(value.length * CHARACTER_COST);
  if (typeof value === "bigint") return Number(value);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Opaque) return toJson(value.plain(), meter);
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (isList(value)) return value.map((item) => toJson(item, meter));
  return Object.fromEntries(entriesOf(value).map(([key, item]) => [key, toJson(item, meter)]));
}
