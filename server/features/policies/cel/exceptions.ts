// Kyverno's PolicyExceptions.
import { isKind, keyOf, type RawObject } from "../../../kube/object.ts";
import { catching, type Eventually } from "../../../support/eventually.ts";
import { fieldsOf, listOf } from "../../../support/json.ts";
import { parseFields, type FieldError } from "../field-errors.ts";
import { POLICY_EXCEPTIONS } from "../kinds.ts";
import { sizeErrors } from "../limits.ts";
import type { Judgement, LanguageOptions } from "../policy.ts";
import type { Reads } from "../world.ts";
import type { Call } from "./call.ts";
import { KYVERNO, NAMESPACED_KYVERNO } from "./environments.ts";
import { Expressions, type Expression } from "./expressions.ts";
import { policyException } from "./schemas.ts";

function compileException(object: RawObject, errors: FieldError[], namespace?: string, reads?: Reads) {
  errors.push(...sizeErrors(object));
  const spec = errors.length > 0 ? undefined : parseFields(policyException, object["spec"], ["spec"], errors);
  if (!spec) return [];
  const name = keyOf(object.metadata);
  const conditions = new Expressions(namespace ? NAMESPACED_KYVERNO : KYVERNO, { errors, namespace }, reads)
    .conditions(spec.matchConditions)
    .map(({ field, program }) => ({ field: `PolicyException ${name}: ${field}`, program }));
  return errors.length > 0 ? [] : [{ ...spec, name, conditions }];
}

export function exceptionErrors(object: RawObject): FieldError[] {
  const errors: FieldError[] = [];
  compileException(object, errors);
  return errors;
}

type Meets = (conditions: readonly Expression[]) => Eventually<boolean>;

export type Exception = ReturnType<typeof compileException>[number];

/** Those that name the policy. */
export function compileExceptions(policy: RawObject, { exceptions = [], namespace }: LanguageOptions, reads: Reads) {
  const namesPolicy = ({ kind, name }: Record<string, unknown>) =>
    kind === policy.kind && name === policy.metadata?.name;
  return exceptions
    .filter((one) => isKind(one, POLICY_EXCEPTIONS))
    .filter(({ spec }) => listOf(fieldsOf(spec)["policyRefs"]).map(fieldsOf).some(namesPolicy))
    .flatMap((one) => compileException(one, [], namespace, reads));
}

/**
 * Gives the judgement of a write that is excused. An exception that lists images or values excuses nothing itself:
 * the policy reads those as `exceptions`.
 */
export function excusing(all: readonly Exception[]) {
  async function excuse(call: Call, meets: Meets): Promise<Judgement | undefined> {
    const allowed = { allowedImages: [] as string[], allowedValues: [] as string[] };
    const errors: unknown[] = [];
    call.set({ exceptions: allowed });
    for (const { name, conditions, expiresAt, images, allowedValues, reportResult } of all) {
      if (expiresAt && Date.parse(expiresAt) <= Date.now()) continue;
      if (
        !(await catching(
          () => meets(conditions),
          (error) => void errors.push(error),
        ))
      )
        continue;
      if (images.length + allowedValues.length === 0) {
        return reportResult === "pass" ? { result: "pass" } : { result: "skip", exceptions: [name] };
      }
      allowed.allowedImages.push(...images);
      allowed.allowedValues.push(...allowedValues);
    }
    if (errors.length > 0) throw errors[0];
    return undefined;
  }
  return (call: Call, meets: Meets) => (all.length > 0 ? excuse(call, meets) : undefined);
}
