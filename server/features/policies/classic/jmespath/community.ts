// The JMESPath of assertion trees: the community's edition, with Kyverno's functions on top.
import { fail } from "../../../../cel/errors.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import { groupBy } from "../../../../support/collections.ts";
import { matchesWildcard, wildcardCost } from "../wildcard.ts";
import { type Expression, type Functions, type FunctionTable, tableOf } from "./calls.ts";
import type { Dialect } from "./compiler.ts";
import { formats } from "./functions/formats.ts";
import { toLower, toUpper, trim } from "./functions/strings.ts";
import { KYVERNO } from "./query.ts";
import { CHARACTER_COST } from "./values.ts";

const whole = (number: number) => (Number.isInteger(number) ? number : fail(`${number} is not a whole number`));

const finder = (method: "indexOf" | "lastIndexOf") =>
  function (this: Meter, text: string, sought: string, start = 0, end = text.length) {
    this.charge(wildcardCost(`*${sought}`, text));
    const from = Math.max(whole(start), 0);
    const found = text.slice(from, whole(end))[method](sought);
    return found < 0 || sought === "" ? null : from + found;
  };

const padder = (method: "padStart" | "padEnd") =>
  function (this: Meter, text: string, width: number, filler = " ") {
    if (filler.length !== 1 || whole(width) < 0) fail("padding takes a width of 0 or more, and one character");
    this.charge(width * CHARACTER_COST);
    return text[method](width, filler);
  };

const WHITE_SPACE = " \t\n\v\f\r\u0085\u00a0";

const added: Functions = {
  "lower(string)": toLower,
  "upper(string)": toUpper,
  "trim_left(string, string?)": (text: string, characters = "") => trim(text, characters || WHITE_SPACE, "left"),
  "trim_right(string, string?)": (text: string, characters = "") => trim(text, characters || WHITE_SPACE, "right"),
  "pad_left(string, number, string?)": padder("padStart"),
  "pad_right(string, number, string?)": padder("padEnd"),
  "find_first(string, string, number?, number?)": finder("indexOf"),
  "find_last(string, string, number?, number?)": finder("lastIndexOf"),
  "concat(string, string)": (a: string, b: string) => a + b,
  "at(array, number)": (items: unknown[], index: number) =>
    Object.hasOwn(items, Math.trunc(index)) ? items[Math.trunc(index)] : fail(`the list has no item ${index}`),
  "json_parse(string)": formats["parse_json(string)"] as Functions[string],
  "wildcard(string, string)"(pattern: string, text: string) {
    this.charge(wildcardCost(pattern, text));
    return matchesWildcard(pattern, text);
  },
  "zip(array...)": (...lists: unknown[][]) =>
    Array.from({ length: Math.min(...lists.map(({ length }) => length)) }, (_, index) =>
      lists.map((list) => list[index]),
    ),
  "from_items(array[])": (pairs: unknown[][]) =>
    Object.fromEntries(
      pairs.map((pair) =>
        pair.length === 2 && typeof pair[0] === "string" ? pair : fail("an item is a key and a value"),
      ),
    ),
  "group_by(array, expression)"(items: unknown[], keyOf: Expression) {
    const asName = (key: unknown) => (typeof key === "string" ? key : fail("group by strings"));
    return Object.fromEntries(groupBy(items, (item) => asName(keyOf(item))));
  },
};

let table: FunctionTable | undefined;

export const COMMUNITY: Dialect = {
  functions: () => (table ??= new Map([...KYVERNO.functions(), ...tableOf(added)])),
  isCommunity: true,
};
