// A rule's variables. They follow `classic/built-ins.ts`, `classic/template.ts` and `classic/context.ts`.
import { memoized } from "../../../../support/collections.ts";
import type { ContextEntry } from "../../classic/schema.ts";
import { AS_WRITTEN } from "../../classic/template.ts";
import { equals } from "../compare.ts";
import { at, firstOf, hasValue, orElse } from "../fields.ts";
import {
  bind,
  choose,
  isKnown,
  just,
  lacking,
  NONE,
  only,
  present,
  record,
  scalar,
  UNKNOWN,
  type Value,
} from "../values.ts";
import type { Write } from "../write.ts";
import { search } from "./jmespath.ts";
import { NULL } from "./json.ts";
import { isTemplate, resolved, searchIn, type Scope } from "./variables.ts";

/** The Pod that a workload makes, with the `apiVersion`, `kind` and `status` of `typed`. For a Pod the path is empty. */
export function podOf(workload: Value, path: readonly string[], typed = workload): Value {
  if (path.length === 0) return workload;
  const template = orElse(at(workload, ...path));
  const outer = (name: string) => at(workload, "metadata", name);
  function metadataField(name: string): Value {
    const own = at(template, "metadata", name);
    if (name === "namespace") return firstOf(outer(name), own);
    if (name === "name") return firstOf(own, outer(name));
    if (name !== "generateName") return own;
    const lent = choose(
      hasValue(outer("name")),
      () => NONE,
      () => outer(name),
    );
    return firstOf(own, lent);
  }
  const field = (name: string) => {
    if (name === "metadata") return present({ kind: "record", field: metadataField });
    return at(["apiVersion", "kind", "status"].includes(name) ? typed : template, name);
  };
  return just({ kind: "record", field });
}

/** `object` and `oldObject`, as a variable shows them. */
export function objectsOf({ object, oldObject }: Write, path: readonly string[]) {
  return { object: object ? podOf(object, path) : NULL, oldObject: oldObject ? podOf(oldObject, path) : NULL };
}

export function builtInsOf(write: Write, path: readonly string[]): Scope {
  const asWritten = record(new Map(Object.entries(objectsOf(write, []))), (object) => object);
  const own = new Map(Object.entries({ ...objectsOf(write, path), namespace: write.parts.namespace }));
  if (path.length > 0) own.set(AS_WRITTEN, asWritten);
  const field = (name: string) => (own.has(name) ? bind(own.get(name) ?? UNKNOWN, present) : at(write.request, name));
  return (name) => (name === "request" ? just({ kind: "record", field }) : lacking(`the variable ${name}`));
}

/** A lookup is unknown, but costs a rule its skip only where it is read. */
export function withContext(outer: Scope, entries: readonly ContextEntry[] = []): Scope {
  return entries.reduce((before: Scope, { name, variable }) => {
    return memoized((read: string) =>
      read !== name ? before(read) : variable ? valueOf(variable, before) : lacking(`the lookup ${name}`),
    );
  }, outer);
}

function valueOf({ value, jmesPath, default: written }: NonNullable<ContextEntry["variable"]>, scope: Scope): Value {
  const fallback = resolved(written, scope);
  const given = value === undefined ? undefined : resolved(value, scope);
  const searched = (query: string) =>
    given ? bind(given, (data) => (isTemplate(query) ? UNKNOWN : search(query, data))) : searchIn(scope, query);
  const found = orElse(jmesPath ? searched(jmesPath) : (given ?? NONE), fallback);
  // A variable that is null is an error.
  return only(isKnown(fallback), unlessNull(given ? found : unlessNull(found, fallback), UNKNOWN));
}

const unlessNull = (value: Value, otherwise: Value) =>
  bind(value, (known) =>
    choose(
      equals(known, scalar(null)),
      () => otherwise,
      () => just(known),
    ),
  );
