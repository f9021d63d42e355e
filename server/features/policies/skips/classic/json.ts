// What the classic language needs to know of a value's type, and of one that the policy itself spells out.
import { ALWAYS } from "../../../../cel/formulas/formula.ts";
import { orElse } from "../fields.ts";
import { as, bind, choose, constant, just, typeOf, type Known, type Value } from "../values.ts";

export const NULL = constant(null);

/** For the engine's own functions, when they are given only the policy's constants. */
export const UNMETERED = { charge() {} };

/** The value, if it is the same for every write. */
export function fixedIn([first]: Value): { json: unknown } | undefined {
  if (first?.when !== ALWAYS) return undefined;
  const { is } = first;
  if (is.kind === "constant") return { json: is.value };
  const keys = is.kind === "record" ? is.keys : undefined;
  const parts = is.kind === "list" ? is.items : is.kind === "record" && keys?.map((key) => orElse(is.field(key)));
  const fixed = parts ? parts.map(fixedIn) : [undefined];
  if (fixed.includes(undefined)) return undefined;
  const values = fixed.map((part) => part?.json);
  return { json: keys ? Object.fromEntries(keys.map((key, index) => [key, values[index]])) : values };
}

/** A case for each type that it may have. A bool becomes a constant. A null or a fraction in the object is left unknown. */
export function byType(known: Known, ...collections: ("list" | "map")[]): Value {
  const typed = typeOf(known) ? just(known) : as(known, "string", "int", "bool", ...collections);
  return bind(typed, (one) =>
    typeOf(one) === "bool"
      ? choose(
          just(one),
          () => constant(true),
          () => constant(false),
        )
      : just(one),
  );
}
