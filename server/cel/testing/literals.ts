import { entriesOf, isMap } from "../values/maps.ts";
import { numberOf } from "../values/numbers.ts";
import { Nanos } from "../values/time.ts";
import { Optional, typeOf, TypeValue } from "../values/value.ts";

/** CEL that makes the value. Two values have the same text only if they have the same types throughout. */
export function literalOf(value, item = (text: string) => text): string {
  const inner = (part) => item(literalOf(part, item));
  const type = typeOf(value);
  if (Array.isArray(value)) return `[${value.map(inner).join(", ")}]`;
  if (isMap(value))
    return `{${entriesOf(value)
      .map((entry) => entry.map(inner).join(": "))
      .toSorted()
      .join(", ")}}`;
  if (value instanceof Uint8Array) return `b"${Buffer.from(value).toString("hex").replace(/../g, "\\x$&")}"`;
  if (value instanceof Optional)
    return value.value === undefined ? "optional.none()" : `optional.of(${inner(value.value)})`;
  if (value instanceof TypeValue) return value.name;
  if (value instanceof Nanos)
    return type.endsWith("Duration") ? `duration("${value.nanos}ns")` : `timestamp("${value.plain()}")`;
  if (type === "double") return `double("${numberOf(value)}")`;
  if (type === "int" || type === "uint") return `${BigInt(numberOf(value))}${type === "uint" ? "u" : ""}`;
  return JSON.stringify(value);
}
