// Joins CEL expressions. Constants are folded away, so that an entry with nothing to decide has no condition.

export const TRUE = "true";
export const FALSE = "false";

/** A comment at its end would swallow the bracket. */
const bracketed = (expression: string) => (expression.includes("//") ? `(${expression}\n)` : `(${expression})`);

function join(expressions: readonly string[], operator: string, neutral: string, decisive: string): string {
  if (expressions.includes(decisive)) return decisive;
  const terms = [...new Set(expressions)].filter((expression) => expression !== neutral);
  return terms.length > 1 ? terms.map(bracketed).join(` ${operator} `) : (terms[0] ?? neutral);
}

export const allOf = (expressions: readonly string[]) => join(expressions, "&&", TRUE, FALSE);
export const anyOf = (expressions: readonly string[]) => join(expressions, "||", FALSE, TRUE);

export function not(expression: string): string {
  if (expression === TRUE) return FALSE;
  return expression === FALSE ? TRUE : `!${bracketed(expression)}`;
}

/** The expression, with `object` standing for a part of the request's object. */
export const about = (part: string, expression: string) =>
  expression === TRUE || expression === FALSE ? expression : `[${part}].all(object, ${bracketed(expression)})`;
