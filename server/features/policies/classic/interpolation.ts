// One string with `{{ }}` in it. What a variable gives is data: it is never searched for more variables.
import { fail } from "../../../cel/errors.ts";
import { fieldsOf } from "../../../support/json.ts";
import { compileQuery, type Query } from "./jmespath/query.ts";
import { PLACEHOLDER, placeholder, QUOTED } from "./jmespath/syntax.ts";
import { CHARACTER_COST, stringOf } from "./jmespath/values.ts";
import type { Scope } from "./scope.ts";

/** Plain text, or a variable. Its `source` has a placeholder for each variable that is nested in it. */
export type Part = string | Variable;

export interface Variable {
  source: string;
  nested: Variable[];
}

export type Resolve<T = unknown> = (scope: Scope) => T;

/** An innermost variable. It may hold single braces, one deep. */
const VARIABLE = /(?<!\\)\{\{((?:\{[^{}]*\}|[^{}])*)\}\}/g;
const MOST_NESTED = 10;

export const hasVariables = (text: string) => text.includes("{{") && text.search(VARIABLE) >= 0;

export function partsOf(text: string): Part[] {
  if (PLACEHOLDER.test(text)) fail("it holds U+FDD0, which is no character");
  const found: Variable[] = [];
  const take = (_: string, inside: string) => {
    // `{{- name }}` asks that the value be taken as it is, which here it always is.
    const source = inside.trim().replace(/^-\s*/, "");
    return placeholder(found.push(variableOf(source.split(PLACEHOLDER).map(toPart))) - 1);
  };
  const toPart = (piece: string, index: number) => (index % 2 === 0 ? piece : (found[Number(piece)] ?? ""));
  let rest = text;
  for (let depth = 0; hasVariables(rest); depth++) {
    if (depth === MOST_NESTED) fail(`its variables are nested more than ${MOST_NESTED} deep`);
    rest = rest.replace(VARIABLE, take);
  }
  return rest.replaceAll("\\{{", "{{").split(PLACEHOLDER).map(toPart).filter(Boolean);
}

/** The query that these parts spell. */
export function variableOf(parts: Part[]): Variable {
  const nested: Variable[] = [];
  const source = parts.map((part) => (typeof part === "string" ? part : placeholder(nested.push(part) - 1))).join("");
  return { source, nested };
}

/** `{{ }}`. On a DELETE, `request.object` in it means the object that is deleted. */
export function compileVariable(variable: Variable, roots: Set<string>): Resolve {
  const search = compileSearch(variable, roots);
  if (!variable.source.includes("request.object")) return (scope) => search(scope, scope);
  const source = variable.source.replaceAll("request.object", "request.oldObject");
  let onDelete: typeof search | undefined;
  return (scope) => {
    if (fieldsOf(scope.get("request")).operation !== "DELETE") return search(scope, scope);
    return (onDelete ??= compileSearch({ ...variable, source }, new Set()))(scope, scope);
  };
}

export function compileSearch(
  { source, nested }: Variable,
  roots: Set<string>,
): (data: unknown, scope: Scope) => unknown {
  const inner = nested.map((variable) => compileVariable(variable, roots));
  // Inside quotes a nested variable is a plain value. Elsewhere it is part of the query, which must then wait for it.
  const isComputed = PLACEHOLDER.test(source.replace(QUOTED, ""));
  const fixed = isComputed ? undefined : compileQuery(source);
  for (const root of fixed?.roots ?? source.match(/^\w+(?=[.[])/) ?? []) roots.add(root);
  if (fixed && inner.length === 0) return (data, { meter }) => fixed.search(data, meter);
  const computed = queryCache();
  return (data, scope) => {
    const inserts = inner.map((resolve) => stringOf(resolve(scope), scope.meter));
    return (fixed ?? computed(spliced(source, inserts, scope), scope)).search(data, scope.meter, { inserts });
  };
}

const QUOTED_OR_PLACEHOLDER = new RegExp(`${QUOTED.source}|${PLACEHOLDER.source}`, "gs");

function spliced(source: string, inserts: string[], { meter }: Scope): string {
  return source.replace(QUOTED_OR_PLACEHOLDER, (token, index?: string) => {
    const text = index === undefined ? token : (inserts[Number(index)] ?? "");
    meter.charge(1 + text.length * CHARACTER_COST);
    return text;
  });
}

const MOST_CACHED_CHARACTERS = 4000;
const PARSE_COST = 5;

function queryCache(): (text: string, scope: Scope) => Query {
  const queries = new Map<string, Query>();
  let characters = 0;
  return (text, { meter }) => {
    const known = queries.get(text);
    if (known) return known;
    meter.charge(text.length * PARSE_COST);
    const query = compileQuery(text);
    if ((characters += text.length) > MOST_CACHED_CHARACTERS) {
      queries.clear();
      characters = 0;
    } else queries.set(text, query);
    return query;
  };
}

/** Joins the parts. `encode` is given each variable's text, with all that comes before it. */
export function compileJoin(
  parts: Part[],
  roots: Set<string>,
  encode?: (text: string, before: string) => string,
): Resolve<string> {
  const pieces = parts.map((part) => (typeof part === "string" ? part : compileVariable(part, roots)));
  return (scope) => {
    let joined = "";
    for (const piece of pieces) {
      const text = typeof piece === "string" ? piece : stringOf(piece(scope), scope.meter);
      scope.meter.charge(text.length * CHARACTER_COST);
      joined += encode && typeof piece !== "string" ? encode(text, joined) : text;
    }
    return joined;
  };
}
