// Finds at load the mistakes in a rule's CEL that would otherwise show only when the API server refused its entry.
import { CelError } from "../cel/cel.ts";
import type { RuleDescription } from "../engine/active-rule.ts";
import { programOf } from "../engine/match-conditions.ts";
import { UsageError } from "../support/errors.ts";

export function checkExpressions({ name, matchConditions, variants }: RuleDescription): void {
  const check = (what: string, expression: string) => {
    try {
      programOf(expression);
    } catch (error) {
      if (!(error instanceof CelError)) throw error;
      throw new UsageError(`rule "${name}": cannot parse its ${what}: ${error.reason} (at ${error.place})`);
    }
  };
  for (const condition of matchConditions) check(`condition "${condition.name}"`, condition.expression);
  for (const { skipIf } of variants) if (skipIf !== undefined) check("skipIf", skipIf);
}
