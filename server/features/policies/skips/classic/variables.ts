// What a field with `{{ }}` in it comes to.
import { isFields } from "../../../../support/json.ts";
import { partsOf, type Variable } from "../../classic/interpolation.ts";
import { at, orElse } from "../fields.ts";
import { listOf } from "../lists.ts";
import { joinedText } from "../strings.ts";
import { bind, both, constant, lacking, present, UNKNOWN, type Known, type Value } from "../values.ts";
import { search } from "./jmespath.ts";
import { fixedIn } from "./json.ts";

/** The value of each variable. */
export type Scope = (name: string) => Value;

/** `$(…)` is a reference to another field of the rule. */
export const isTemplate = (text: string) => text.includes("{{") || text.includes("$(");

/** An optional, which is empty if a key of a plain path is missing. */
export function searchIn(scope: Scope, query: string): Value {
  const root: Known = { kind: "record", field: (name) => bind(scope(name), present) };
  return isTemplate(query) || query.trim() === "@" ? UNKNOWN : search(query, root);
}

export function resolved(written: unknown, scope: Scope): Value {
  if (Array.isArray(written)) return listOf(...written.map((item) => resolved(item, scope)));
  if (isFields(written)) return isTemplate(JSON.stringify(written)) ? UNKNOWN : constant(written);
  if (typeof written !== "string" || !isTemplate(written)) return constant(written ?? null);
  if (written.includes("$(")) return lacking("a reference");

  // On a deletion, `request.object` means the object that is deleted.
  const isDeletion = fixedIn(orElse(at(scope("request"), "operation")))?.json === "DELETE";
  const queryOf = (source: string) => (isDeletion ? source.replaceAll("request.object", "request.oldObject") : source);
  const valueOf = ({ source, nested }: Variable) =>
    nested.length > 0 ? lacking("a variable within another") : orElse(searchIn(scope, queryOf(source)));
  const [first = UNKNOWN, ...rest] = partsOf(written).map((part) =>
    typeof part === "string" ? constant(part) : valueOf(part),
  );
  return rest.reduce((text, part) => both(text, part, joinedText), first);
}
