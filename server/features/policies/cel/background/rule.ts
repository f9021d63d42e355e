// What the CEL policies that the controller runs have in common.
import type { Environment } from "../../../../cel/cel.ts";
import { subjectOf, type AdmissionRequest } from "../../../../kube/admission-review.ts";
import type { RawObject } from "../../../../kube/object.ts";
import type { Path } from "../../../../manifests/yaml.ts";
import { ONLY_IN_BACKGROUND, readsUserInCel, type Background } from "../../background.ts";
import type { Judgement, LanguageOptions, PolicyRule } from "../../policy.ts";
import { noReads, type World } from "../../world.ts";
import { Call } from "../call.ts";
import { matchesFor } from "../entries.ts";
import { compileExceptions, excusing } from "../exceptions.ts";
import { Expressions } from "../expressions.ts";
import { parseJson } from "../libraries/helpers.ts";
import { isMatched, namespaceOf } from "../matching.ts";
import { failureFor, noteSelector, requireResourceRules } from "../rule.ts";
import type { MatchResources, Named } from "../schemas.ts";

export interface Written {
  matchConstraints?: MatchResources;
  matchConditions: Named[];
  variables: Named[];
  /** Where the conditions are, if they are not `spec.matchConditions`. */
  conditionsAt?: Path;
  /** Its conditions also judge a test's JSON payload. */
  judgesPayload?: boolean;
}

export interface Body {
  background: Background;
  run: (call: Call, request: AdmissionRequest, world: World) => Promise<Judgement>;
}

export const nothingOf = ({ errors }: LanguageOptions) => ({ errors, rules: [], reads: noReads(), unserved: [] });

export function compileBackground(
  object: RawObject,
  spec: Written,
  environment: Environment,
  options: LanguageOptions,
  compileBody: (expressions: Expressions, match: PolicyRule["match"], needsUser: boolean) => Body,
) {
  const { served, namespace } = options;
  if (!spec.judgesPayload) requireResourceRules(spec, options);
  const constraints = withoutImpliedDeletions(spec.matchConstraints ?? {});
  const { match, unserved } = matchesFor(constraints, "validate", options);
  const expressions = new Expressions(
    environment,
    options,
    noReads(),
    spec.conditionsAt && { matchConditions: spec.conditionsAt },
  );
  expressions.declare(spec.variables);
  const conditions = expressions.conditions(spec.matchConditions);
  const exceptions = compileExceptions(object, options, expressions.reads);
  const excuse = excusing(exceptions);
  const needsUser = readsUserInCel([object["spec"], exceptions.map((one) => one.matchConditions)]);
  const { background, run } = compileBody(expressions, match, needsUser);
  noteSelector(constraints, "spec.matchConstraints", expressions.reads);
  const failure = failureFor(options);
  const setting = { served, namespace, variables: expressions.variables };

  const judge: PolicyRule["judge"] = (request, world) => {
    const call = new Call(setting, world, request);
    call.set({ object: subjectOf(request), oldObject: request.oldObject ?? {} });
    return call.judge(async () => {
      const isOwn = !namespace || namespaceOf(request) === namespace;
      if (!isOwn || !(await isMatched(constraints, request, world))) return { result: "unmatched" };
      if (failure) return failure();
      const excused = await excuse(call, (own) => call.meets(own));
      // An exception that reports a pass must not pass for leave to delete.
      if (excused) return excused.result === "skip" ? excused : { result: "skip", exceptions: [] };
      return (await call.meets(conditions)) ? run(call, request, world) : { result: "skip" };
    });
  };
  const rule: PolicyRule = { ...ONLY_IN_BACKGROUND, match, judge, background };
  if (spec.judgesPayload) {
    rule.judgeJson = async (payload, world) => {
      const call = new Call(setting, world);
      call.set({ object: parseJson(JSON.stringify(payload)) });
      return call.judge(async () => ({ result: (await call.meets(conditions)) ? "pass" : "skip" }));
    };
  }
  return { ...nothingOf(options), rules: [rule], unserved };
}

/** A deletion is a trigger only where the policy names it. */
function withoutImpliedDeletions({ resourceRules = [], ...rest }: MatchResources): MatchResources {
  const spelledOut = resourceRules.map((rule) => ({
    ...rule,
    operations: rule.operations.flatMap((one) => (one === "*" ? (["CREATE", "UPDATE", "CONNECT"] as const) : one)),
  }));
  return { ...rest, resourceRules: spelledOut };
}
