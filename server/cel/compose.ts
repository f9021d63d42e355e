// Joins CEL expressions. Constants are folded away, so that an entry with nothing to decide has no condition.

export const TRUE = "true";
export const FALSE = "false";

/** `false` and `undefined` are left out, so that a term can be written as `isNeeded && "…"`. */
type Term = string | false | undefined;

/** A comment at its end would swallow the bracket. */
const bracketed = (expression: string) =>
  expression.includes("//", expression.lastIndexOf("\n")) ? `(${expression}\n)` : `(${expression})`;

/** `||`, the `?` of a conditional, or a comment. A term with none of them needs no brackets beside `&&` or `||`. */
const BINDS_LOOSELY = /\|\||(?<![.[])\?|\/\//;

function join(terms: readonly Term[], operator: string, neutral: string, decisive: string): string {
  if (terms.includes(decisive)) return decisive;
  const kept = [...new Set(terms)].filter((term): term is string => Boolean(term) && term !== neutral);
  if (kept.length <= 1) return kept[0] ? bracketed(kept[0]) : neutral;
  return `(${kept.map((term) => (BINDS_LOOSELY.test(term) ? bracketed(term) : term)).join(` ${operator} `)})`;
}

/** CEL that is true if every term is. It can stand as an operand of any operator. */
export const allOf = (...terms: Term[]) => join(terms, "&&", TRUE, FALSE);

/** CEL that is true if any term is. It can stand as an operand of any operator. */
export const anyOf = (...terms: Term[]) => join(terms, "||", FALSE, TRUE);

export function not(expression: string): string {
  if (expression === TRUE) return FALSE;
  return expression === FALSE ? TRUE : `!${bracketed(expression)}`;
}

/** The expression, with `object` standing for a part of the request's object. */
export const withObjectAs = (part: string, expression: string) =>
  expression === TRUE || expression === FALSE ? expression : `[${part}].all(object, ${bracketed(expression)})`;
