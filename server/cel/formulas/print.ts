import { isLoop, type Formula } from "./formula.ts";

export interface Printed {
  /** It can stand as an operand of `&&` or `||`. */
  text: string;
  /** The most that it can cost, on any object. */
  cost: number;
}

/** What the API server charges for a turn of `all` or `exists`, besides the body. */
const COST_OF_A_TURN = 5;

const negation = (text: string) => (text.includes(" ") ? `!(${text})` : `!${text}`);

/** `bounds` has the most items that a loop may walk: the outermost first. The last is for all that are deeper. */
export function print(formula: Formula, bounds: readonly [number, ...number[]], depth = 0): Printed {
  if (formula.kind === "atom") {
    const { text, isNegated, cost } = formula;
    return isNegated ? { text: negation(text), cost: cost + 1 } : { text, cost };
  }
  if (isLoop(formula)) {
    const { kind, range, variable } = formula;
    const most = bounds[Math.min(depth, bounds.length - 1)] ?? 0;
    const body = print(formula.body, bounds, depth + 1);
    const walk = `size(${range.text}) <= ${most} && ${range.text}.${kind === "every" ? "all" : "exists"}(${variable}, ${body.text})`;
    const cost = 3 * range.cost + COST_OF_A_TURN + most * (COST_OF_A_TURN + body.cost);
    if (!range.optional) return { text: walk, cost };
    const { presence } = range.optional;
    return { text: kind === "every" ? `(${negation(presence)} || ${walk})` : `${presence} && ${walk}`, cost };
  }
  const terms = formula.terms.map((term) => print(term, bounds, depth));
  const cost = terms.reduce((sum, term) => sum + term.cost, 0);
  const texts = terms.map(({ text }) => text);
  if (formula.kind === "all") return { text: texts.join(" && ") || "true", cost };
  return { text: texts.length > 0 ? `(${texts.join(" || ")})` : "false", cost };
}

/** Equal for equal formulas. */
export const keyOf = (formula: Formula) => print(formula, [0]).text;
