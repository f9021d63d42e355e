import { forEachType, type Library } from "../library.ts";
import type { Evaluation } from "../run/evaluation.ts";
import { entriesOf, isMap } from "../values/maps.ts";
import type { Value } from "../values/value.ts";
import { conversions } from "./conversions.ts";
import { operators } from "./operators.ts";
import { checkPattern, matches } from "./regex.ts";
import { time } from "./time.ts";

const SURROGATE_PAIRS = /[\ud800-\udbff][\udc00-\udfff]/g;

/** In code points. */
export const lengthOf = (text: string) => text.replace(SURROGATE_PAIRS, " ").length;

function size(this: Evaluation, value: Value): number {
  if (typeof value === "string") return lengthOf(value);
  if (!isMap(value)) return (value as Value[]).length;
  const { length } = entriesOf(value);
  this.charge(length);
  return length;
}

/** What CEL itself defines. */
export const standard: Library = {
  name: "standard",
  types: [
    ..."bool bytes double int list map null_type string type uint".split(" "),
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
  ],
  macros: ["all", "exists", "existsOne", "filter", "map", "transformList", "transformMap", "transformMapEntry"],
  functions: {
    ...operators,
    ...conversions,
    ...time,
    ...forEachType(["list", "string", "map", "bytes"], (type) => ({
      [`size(${type}) -> int`]: size,
      [`<${type}>.size() -> int`]: size,
    })),
    "<string>.contains(string) -> bool": (text: string, part: string) => text.includes(part),
    "<string>.startsWith(string) -> bool": (text: string, part: string) => text.startsWith(part),
    "<string>.endsWith(string) -> bool": (text: string, part: string) => text.endsWith(part),
    "<string>.matches(string) -> bool": matches,
    "matches(string, string) -> bool": matches,
  },
  literalChecks: {
    matches: checkPattern,
  },
};
