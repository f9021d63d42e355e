// Evaluates a rule's CEL as the API server would, for where there is none.
import { AUTHORIZER_VARIABLES, authorizerVariables, kubernetes, type Program, REQUEST } from "../cel/cel.ts";
import type { AdmissionRequest } from "../kube/admission-review.ts";
import type { MatchCondition } from "../rules/rule.ts";
import { templateOf } from "../rules/workloads.ts";
import { memoized } from "../support/collections.ts";
import { messageOf } from "../support/errors.ts";
import { fieldsOf } from "../support/json.ts";
import type { Call, RuleDescription } from "./active-rule.ts";

const environment = kubernetes.extend({
  variables: { object: "dyn!", oldObject: "dyn!", request: REQUEST, ...AUTHORIZER_VARIABLES },
});

/** Throws a `CelError` for an expression that the API server would not take. */
export const compileCondition = (expression: string) => environment.compile(expression, { returns: "bool" });

export const programOf: (expression: string) => Program = memoized(compileCondition);

function evaluate(expression: string, { object = null, oldObject = null, ...request }: AdmissionRequest): boolean {
  const result = programOf(expression).evaluate({ object, oldObject, request, ...authorizerVariables({}) });
  if (typeof result !== "boolean") throw new Error("it is neither true nor false");
  return result;
}

/** As the API server decides it: one false condition outweighs another's error, which otherwise is thrown. */
export function meets(conditions: readonly MatchCondition[], request: AdmissionRequest, ignoreErrors = false): boolean {
  const variables = asSent(request);
  let failure: Error | undefined;
  for (const { name, expression } of conditions) {
    try {
      if (!evaluate(expression, variables)) return false;
    } catch (error) {
      failure ??= new Error(`cannot evaluate its condition "${name}": ${messageOf(error)}`);
    }
  }
  if (failure && !ignoreErrors) throw failure;
  return true;
}

/** Throws if the API server would skip a call in which the rule acted, or would refuse the write for an error. */
export function checkSkipIf(skipIf: string, rule: RuleDescription, { review, object }: Call, hasActed: boolean): void {
  // A Pod rule's skipIf is evaluated only for a Pod that has containers.
  if (rule.templatePath && !fieldsOf(object["spec"])["containers"]) return;
  const seen = rule.templatePath?.length ? templateOf(object) : object;
  const request = rule.templatePath ? ({ ...review.request, object: seen } as AdmissionRequest) : review.request;
  let skips;
  try {
    skips = evaluate(skipIf, asSent(request));
  } catch (error) {
    // Only the API server can answer the authorizer, which says nothing against the expression.
    if (programOf(skipIf).uses.libraries.has("authorizer")) return;
    const remedy = "Guard each optional field with has(), or select it with .?";
    throw new Error(
      `its skipIf fails on this object, and the API server would refuse it: ${messageOf(error)}. ${remedy}`,
    );
  }
  if (skips && hasActed) {
    throw new Error(
      "its skipIf is true of an object that it flags or changes, so the API server would let that through",
    );
  }
}

/** The API server leaves out null fields. */
function asSent(request: AdmissionRequest): AdmissionRequest {
  const omitNull = (_: string, value: unknown) => value ?? undefined;
  return JSON.parse(JSON.stringify(request, omitNull)) as AdmissionRequest;
}
