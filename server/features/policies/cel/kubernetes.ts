// Kubernetes' own admission policies. Each binding makes one rule, and a policy with none does nothing.
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import { isKind, type RawObject, type Resource } from "../../../kube/object.ts";
import type { Eventually } from "../../../support/eventually.ts";
import { fieldsOf } from "../../../support/json.ts";
import { parseFields, type FieldError } from "../field-errors.ts";
import { MUTATING_BINDINGS, VALIDATING_BINDINGS } from "../kinds.ts";
import type { Judgement, Language, LanguageOptions, PolicyRule } from "../policy.ts";
import { Call } from "./call.ts";
import { matchesFor } from "./entries.ts";
import { KUBERNETES } from "./environments.ts";
import { Expressions } from "./expressions.ts";
import { isMatched } from "./matching.ts";
import { compileMutations } from "./mutations.ts";
import { compileParams, type ParamKind } from "./params.ts";
import { failureFor, noteSelector, orIgnored, requireResourceRules, settingsOf } from "./rule.ts";
import { binding, mutatingAdmissionPolicy, outline, validatingAdmissionPolicy, type Named } from "./schemas.ts";
import { compileValidations } from "./validations.ts";

type Run = (call: Call, object: RawObject) => Eventually<Judgement>;

interface Parsed {
  spec: { variables: Named[]; matchConditions: Named[]; paramKind?: ParamKind; reinvocationPolicy?: string };
  compileBody(expressions: Expressions): Run;
}

export const compileValidatingAdmissionPolicy: Language["compile"] = (object, options) => {
  const spec = parseFields(validatingAdmissionPolicy, object["spec"], ["spec"], options.errors);
  const parsed: Parsed | undefined = spec && {
    spec,
    compileBody: (expressions) => compileValidations(spec, expressions, { stopsAtFirst: false }),
  };
  return compile(object, "validate", parsed, options);
};

export const compileMutatingAdmissionPolicy: Language["compile"] = (object, options) => {
  const spec = parseFields(mutatingAdmissionPolicy, object["spec"], ["spec"], options.errors);
  const parsed: Parsed | undefined = spec && {
    spec,
    compileBody(expressions) {
      const mutations = compileMutations(spec.mutations, expressions);
      return async (call, patched) => {
        for (const mutation of mutations) patched = await mutation.apply(call, patched);
        return { result: "pass", patched };
      };
    },
  };
  return compile(object, "mutate", parsed, options);
};

export function bindingErrors({ spec }: RawObject): FieldError[] {
  const errors: FieldError[] = [];
  parseFields(binding, spec, ["spec"], errors);
  return errors;
}

function bindingsOf(policy: RawObject, kind: Resource, all: readonly RawObject[] = []) {
  return all.flatMap((one) => {
    if (!isKind(one, kind) || fieldsOf(one["spec"])["policyName"] !== policy.metadata?.name) return [];
    const { data } = binding.safeParse(one["spec"]);
    return data ? [{ ...data, name: one.metadata?.name ?? "" }] : [];
  });
}

function compile(object: RawObject, phase: PolicyRule["phase"], parsed: Parsed | undefined, options: LanguageOptions) {
  const spec = outline.parse(object["spec"]);
  requireResourceRules(spec, options);
  const expressions = new Expressions(KUBERNETES, options);
  const { reads, variables } = expressions;
  const sound = options.errors.length === 0 ? parsed : undefined;
  const conditions = expressions.conditions(sound?.spec.matchConditions ?? []);
  expressions.declare(sound?.spec.variables ?? []);
  const run = sound?.compileBody(expressions);
  const failure = failureFor(options);
  const constraints = spec.matchConstraints ?? {};
  const { match, unserved } = matchesFor(constraints, phase, { ...options, matchesAnyKind: true });
  noteSelector(constraints, "spec.matchConstraints", reads);

  /** A write must pass with each parameter, and each mutates it in turn. */
  async function decide(call: Call, request: AdmissionRequest, all: readonly unknown[]): Promise<Judgement> {
    let judgement: Judgement = { result: "skip" };
    let patched = request.object ?? {};
    for (const params of all) {
      call.set({ params });
      call.forgetVariables();
      if (!run || !(await orIgnored(() => call.meets(conditions), spec))) continue;
      judgement = await run(call, patched);
      if (judgement.result !== "pass") break;
      if (judgement.patched) call.set({ object: (patched = judgement.patched) });
    }
    return judgement;
  }

  const bindings = bindingsOf(object, phase === "mutate" ? MUTATING_BINDINGS : VALIDATING_BINDINGS, options.bindings);
  const rules = bindings.map(({ name, matchResources = {}, paramRef, validationActions }): PolicyRule => {
    noteSelector(matchResources, "spec.matchResources", reads);
    const paramsFor = compileParams(sound?.spec.paramKind, paramRef, options.served, reads);
    return {
      name,
      phase,
      ...settingsOf({ ...spec, validationActions }),
      match,
      audit: true,
      reinvoke: sound?.spec.reinvocationPolicy === "IfNeeded",
      judge(request, world) {
        const call = new Call({ served: options.served, variables }, world, request);
        return call.judge(async () => {
          const isBound = (await isMatched(constraints, request, world)) && isMatched(matchResources, request, world);
          if (!(await isBound)) return { result: "unmatched" };
          return failure?.() ?? decide(call, request, await paramsFor(request, world));
        });
      },
    };
  });
  return { errors: options.errors, rules, reads, unserved };
}
