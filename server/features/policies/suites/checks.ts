// A test's `checks`: trees that a rule's result must fit, or under `error` must not.
import { UsageError } from "../../../support/errors.ts";
import { fieldsOf, isFields } from "../../../support/json.ts";
import { messageOf, titleOf, type Remark } from "./expectations.ts";
import type { Outcome } from "./outcomes.ts";
import type { Check } from "./schemas.ts";

export function runCheck({ match = {}, assert, error }: Check, outcomes: readonly Outcome[]): Remark[] {
  const remarks = outcomes.flatMap(({ resource, judgements }) =>
    judgements.flatMap(({ policy, object, rule: { name, phase }, judgement }): Remark[] => {
      const { result: status } = judgement;
      const isChosen = fits(match.resource ?? {}, resource) && fits(match.policy ?? {}, object);
      if (status === "unmatched" || !isChosen || !fits(match.rule ?? {}, { name })) return [];
      const message = messageOf(judgement) || (status === "pass" ? "success" : status);
      const found = { name, status, message, ruleType: phase === "mutate" ? "Mutation" : "Validation" };
      const holds = (!assert || fits(assert, found)) && !(error && fits(error, found));
      const title = `${policy.name}: ${titleOf(resource)}`;
      if (holds) return [{ level: "passed", text: title }];
      return [{ level: "failed", text: `${title}: the check does not hold of ${JSON.stringify(found)}` }];
    }),
  );
  return remarks.length > 0 ? remarks : [{ level: "warning", text: "this check matches no result" }];
}

function fits(pattern: unknown, value: unknown): boolean {
  if (Array.isArray(pattern)) {
    return (
      Array.isArray(value) && value.length === pattern.length && pattern.every((item, at) => fits(item, value[at]))
    );
  }
  if (!isFields(pattern)) return plain(pattern) === (value ?? null);
  return Object.entries(pattern).every(([key, part]) => fits(part, fieldsOf(value)[String(plain(key))]));
}

/** Text between backslashes is taken as it is. */
function plain(written: unknown): unknown {
  if (typeof written !== "string") return written;
  if (!/^(~|\(.*\)(->\w+)?$)/s.test(written)) return written.replace(/^\\(.*)\\$/s, "$1");
  throw new UsageError(`checks: Gatehouse does not evaluate JMESPath, as in ${written}. Compare with plain values.`);
}
