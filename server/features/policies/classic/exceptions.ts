// The PolicyExceptions of `kyverno.io`.
import { AUDITOR } from "../../../audit/user.ts";
import { isKind, keyOf, type RawObject } from "../../../kube/object.ts";
import { fieldsOf, listOf } from "../../../support/json.ts";
import { fieldError, parseFields, type FieldError } from "../field-errors.ts";
import { CLASSIC_EXCEPTIONS } from "../kinds.ts";
import { sizeErrors } from "../limits.ts";
import { noReads } from "../world.ts";
import { attempt } from "./attempt.ts";
import type { Compilation, PolicyCompilation } from "./body.ts";
import type { Call } from "./call.ts";
import { compileConditions } from "./conditions/conditions.ts";
import { compileMatch } from "./match.ts";
import { exceptionSpec, type ExceptionSpec, type PodSecurityExclusion } from "./schema.ts";
import type { Scope } from "./scope.ts";
import { exclusionErrors } from "./validate/pod-security.ts";
import { matchesWildcard } from "./wildcard.ts";

export interface Exception {
  name: string;
  spec: ExceptionSpec;
  rules: ExceptionSpec["exceptions"];
  podSecurity: readonly PodSecurityExclusion[];
  /** `scope` gives the rule's variables, as they are for what was written. */
  matches(call: Call, scope: () => Scope): boolean;
}

function compileException(object: RawObject, compilation: Compilation): Exception[] {
  const { errors } = compilation;
  errors.push(...sizeErrors(object));
  const spec = errors.length > 0 ? undefined : parseFields(exceptionSpec, object["spec"], ["spec"], errors);
  if (!spec) return [];
  if (!spec.match.any?.length && !spec.match.all?.length) {
    errors.push(fieldError(["spec", "match"], "It matches nothing.", "List what it is for under any or all."));
  }
  errors.push(...exclusionErrors(spec.podSecurity, ["spec", "podSecurity"]));
  const isMatched = compileMatch(spec, ["spec"], compilation, { needsUser: true });
  const conditions =
    spec.conditions === undefined ? undefined : compileConditions(spec.conditions, ["spec", "conditions"], errors);
  const matches: Exception["matches"] = (call, scope) =>
    (spec.background !== false || call.request.userInfo?.username !== AUDITOR.username) &&
    isMatched(call) &&
    (!conditions || attempt(() => conditions.evaluate(scope()).holds) === true);
  const exception = {
    name: keyOf(object.metadata),
    spec,
    rules: spec.exceptions,
    podSecurity: spec.podSecurity ?? [],
    matches,
  };
  return errors.length > 0 ? [] : [exception];
}

export function exceptionErrors(object: RawObject): FieldError[] {
  const errors: FieldError[] = [];
  compileException(object, { served: [], errors, warnings: [], reads: noReads() });
  return errors;
}

/** Gives the exceptions that name a rule of the policy. */
export function compileExceptions(compilation: PolicyCompilation): (rule: string) => Exception[] {
  const { exceptions = [], namespace, policy } = compilation;
  const key = keyOf({ namespace, name: policy.metadata?.name });
  const all = exceptions
    .filter((one) => isKind(one, CLASSIC_EXCEPTIONS))
    .filter(({ spec }) => listOf(fieldsOf(spec)["exceptions"]).some((one) => fieldsOf(one)["policyName"] === key))
    .flatMap((one) => compileException(one, { ...compilation, errors: [], warnings: [] }));
  const names = (rule: string) => (one: Exception["rules"][number]) =>
    one.policyName === key && one.ruleNames.some((name) => matchesWildcard(name, rule));
  return (rule) => all.filter(({ rules }) => rules.some(names(rule)));
}
