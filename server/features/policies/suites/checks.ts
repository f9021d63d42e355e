// A test's `checks`: assertion trees that a rule's result must fit, or under `error` must not.
import { CelError, Evaluation } from "../../../cel/cel.ts";
import { titleOf } from "../../../kube/object.ts";
import type { Path } from "../../../manifests/yaml.ts";
import { UsageError } from "../../../support/errors.ts";
import { compileAssertion } from "../classic/assert/tree.ts";
import { Scope } from "../classic/scope.ts";
import { describeError, type FieldError } from "../field-errors.ts";
import { messageOf, type Remark } from "./expectations.ts";
import type { Outcome } from "./outcomes.ts";
import type { Check } from "./schemas.ts";

export function runCheck({ match = {}, assert, error }: Check, outcomes: readonly Outcome[]): Remark[] {
  const isResource = compileFit(match.resource, ["match", "resource"]);
  const isPolicy = compileFit(match.policy, ["match", "policy"]);
  const isRule = compileFit(match.rule, ["match", "rule"]);
  const [isWanted, isUnwanted] = [compileFit(assert, ["assert"]), compileFit(error, ["error"])];
  const remarks = outcomes.flatMap(({ resource, judgements }) =>
    judgements.flatMap(({ policy, object, rule: { name, phase }, judgement }): Remark[] => {
      const { result: status } = judgement;
      if (status === "unmatched" || !isResource(resource) || !isPolicy(object) || !isRule({ name })) return [];
      const message = messageOf(judgement) || (status === "pass" ? "success" : status);
      const found = { name, status, message, ruleType: phase === "mutate" ? "Mutation" : "Validation" };
      const holds = isWanted(found) && !(error && isUnwanted(found));
      const title = `${policy.name}: ${titleOf(resource)}`;
      if (holds) return [{ level: "passed", text: title }];
      return [{ level: "failed", text: `${title}: the check does not hold of ${JSON.stringify(found)}` }];
    }),
  );
  return remarks.length > 0 ? remarks : [{ level: "warning", text: "this check matches no result" }];
}

/** Compiles a tree once. An error in it stops the suite, as it does in Kyverno. */
function compileFit(tree: unknown, at: Path): (value: unknown) => boolean {
  const errors: FieldError[] = [];
  const assertion = compileAssertion(tree ?? {}, ["checks", ...at], errors);
  if (errors.length > 0) throw new UsageError(errors.map(describeError).join("\n"));
  return (value) => {
    try {
      return assertion(value, new Scope({}, new Evaluation())).length === 0;
    } catch (error) {
      if (error instanceof CelError) throw new UsageError(`checks: ${at.join(".")}: ${error.message}`);
      throw error;
    }
  };
}
