import { isLoop, type Formula } from "./formula.ts";

export interface Printed {
  /** It can stand as an operand of `&&` or `||`. */
  text: string;
  /** The most that it can cost, on any object. */
  cost: number;
}

/** What the API server charges for a turn of `all` or `exists`, besides the body. */
const COST_OF_A_TURN = 5;

/** `bounds` has the most items that a loop may walk: the outermost first. The last is for all that are deeper. */
export function print(formula: Formula, bounds: readonly [number, ...number[]], depth = 0): Printed {
  if (formula.kind === "atom") {
    const { text, isNegated, cost } = formula;
    if (!isNegated) return { text, cost };
    return { text: text.includes(" ") ? `!(${text})` : `!${text}`, cost: cost + 1 };
  }
  if (isLoop(formula)) {
    const { kind, range, variable } = formula;
    const most = bounds[Math.min(depth, bounds.length - 1)] ?? 0;
    const body = print(formula.body, bounds, depth + 1);
    const walk = `${range.text}.${kind === "every" ? "all" : "exists"}(${variable}, ${body.text})`;
    return {
      text: `size(${range.text}) <= ${most} && ${walk}`,
      cost: 2 * range.cost + COST_OF_A_TURN + most * (COST_OF_A_TURN + body.cost),
    };
  }
  const terms = formula.terms.map((term) => print(term, bounds, depth));
  const cost = terms.reduce((sum, term) => sum + term.cost, 0);
  const texts = terms.map(({ text }) => text);
  if (formula.kind === "all") return { text: texts.join(" && ") || "true", cost };
  return { text: texts.length > 0 ? `(${texts.join(" || ")})` : "false", cost };
}

/** Equal for equal formulas. */
export const keyOf = (formula: Formula) => print(formula, [0]).text;
