// `preconditions` and `deny.conditions`. They follow `classic/conditions/conditions.ts`.
import { all, ALWAYS, any, NEVER, type Formula } from "../../../../cel/formulas/formula.ts";
import { conditionsSchema, type Condition } from "../../classic/conditions/conditions.ts";
import { both, fails, holds, isKnown, type Value } from "../values.ts";
import { operate } from "./operators.ts";
import { resolved, type Scope } from "./variables.ts";

export interface Conditions {
  /** They do not hold. */
  areUnmet: Formula;
  /** They give no error, whether they hold or not. */
  areReadable: Formula;
}

export function conditionsOf(written: unknown, scope: Scope): Conditions {
  const parsed = conditionsSchema.parse(written ?? {});
  const blocks = Array.isArray(parsed) ? { any: undefined, all: parsed } : parsed;
  const [some, every] = [blocks.any, blocks.all].map((list) => list?.map((one) => conditionOf(one, scope)));
  const isSomeReadable = until(holds, some, ALWAYS);
  const isEveryReadable = until(fails, every, ALWAYS);
  const noneHolds = some ? all(...some.map(({ result }) => fails(result))) : NEVER;
  return {
    areUnmet: any(all(noneHolds, isEveryReadable), all(isSomeReadable, until(fails, every, NEVER))),
    areReadable: all(isSomeReadable, isEveryReadable),
  };
}

/** An operator never fails, but a variable may. */
function conditionOf(condition: Condition, scope: Scope) {
  const [key, value] = [resolved(condition.key, scope), resolved(condition.value, scope)];
  const result = both(key, value, (a, b) => operate(condition.operator, a, b));
  return { result, isReadable: all(isKnown(key), isKnown(value)) };
}

/** Conditions are read in order until one decides. `atEnd` is the answer if none does. */
const until = (decides: (result: Value) => Formula, list: ReturnType<typeof conditionOf>[] = [], atEnd: Formula) =>
  list.reduceRight(
    (rest, { result, isReadable }) => (rest === ALWAYS ? isReadable : any(decides(result), all(isReadable, rest))),
    atEnd,
  );
