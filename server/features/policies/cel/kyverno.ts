// Kyverno's ValidatingPolicy and MutatingPolicy, and their namespaced twins.
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import type { RawObject } from "../../../kube/object.ts";
import { after, catching, type Eventually } from "../../../support/eventually.ts";
import { parseFields } from "../field-errors.ts";
import type { Judgement, Language, LanguageOptions, PolicyRule } from "../policy.ts";
import { autogenWarnings, Template, withWorkloads } from "./autogen.ts";
import { Call, PolicyError } from "./call.ts";
import { matchesFor } from "./entries.ts";
import { KYVERNO, NAMESPACED_KYVERNO } from "./environments.ts";
import { compileExceptions, excusing, type Exception } from "./exceptions.ts";
import { Expressions, type Expression } from "./expressions.ts";
import { parseJson } from "./libraries/helpers.ts";
import { isMatched, namespaceOf, namespacesIn } from "./matching.ts";
import { compileMutations } from "./mutations.ts";
import { failureFor, noteSelector, orIgnored, requireResourceRules, settingsOf } from "./rule.ts";
import { mutatingPolicy, outline, validatingPolicy, type MatchResources, type Named } from "./schemas.ts";
import { compileAnnotations, compileValidations } from "./validations.ts";

/** What a policy does once its conditions are met. `template` is set for a workload that autogen has brought in. */
export interface Body {
  run(call: Call, object: RawObject, template?: Template, request?: AdmissionRequest): Eventually<Judgement>;
  /** Whether it is written for a workload as it is, and not for its Pod. */
  readsWorkloads?: boolean;
  reinvoke?: boolean;
  /** Set if it passes wherever these are all true. */
  validations?: Expression[];
}

/** The parts of a policy that its skip is made from. */
export interface WrittenInCel extends Pick<Body, "readsWorkloads" | "validations"> {
  language: "cel";
  constraints: MatchResources;
  hasAutogen: boolean;
  variables: ReadonlyMap<string, Expression>;
  conditions: Expression[];
  exceptions: Exception[];
}

export interface Parsed {
  /** More functions and variables for its expressions. */
  extension?: Parameters<typeof KYVERNO.extend>[0];
  spec: { variables: Named[]; matchConditions: Named[] };
  compileBody(expressions: Expressions): Body;
}

export const compileValidatingPolicy: Language["compile"] = (object, options) => {
  const spec = parseFields(validatingPolicy, object["spec"], ["spec"], options.errors);
  const parsed: Parsed | undefined = spec && {
    spec,
    compileBody(expressions) {
      const run = compileValidations(spec, expressions, { stopsAtFirst: true });
      return { run, validations: run.validations };
    },
  };
  return compile(object, "validate", parsed, options);
};

export const compileMutatingPolicy: Language["compile"] = (object, options) => {
  const spec = parseFields(mutatingPolicy, object["spec"], ["spec"], options.errors);
  if (!spec) return compile(object, "mutate", undefined, options);

  const compileBody = (expressions: Expressions): Body => {
    const mutations = compileMutations(spec.mutations, expressions, spec.evaluation);
    const annotate = compileAnnotations(spec.auditAnnotations, expressions);
    async function run(call: Call, patched: RawObject, template?: Template): Promise<Judgement> {
      for (const mutation of mutations) {
        // Kyverno moves no JSON Patch into the template. One that appends would otherwise do so again in each Pod.
        if (!template || mutation.isJsonPatch) patched = await mutation.apply(call, patched);
        else patched = template.withPod(patched, await mutation.apply(call, template.podOf(patched)));
      }
      return { result: "pass", patched, properties: await annotate(call) };
    }
    const readsWorkloads = mutations.some(({ isJsonPatch }) => isJsonPatch);
    return { run, readsWorkloads, reinvoke: spec.reinvocationPolicy === "IfNeeded" };
  };
  return compile(object, "mutate", { spec, compileBody }, options);
};

export function compile(
  object: RawObject,
  phase: PolicyRule["phase"],
  parsed: Parsed | undefined,
  options: LanguageOptions,
) {
  const { namespace, errors } = options;
  const spec = outline.parse(object["spec"]);
  const { mode, admission, background } = spec.evaluation ?? {};
  if (mode !== "JSON") requireResourceRules(spec, options);

  const environment = namespace ? NAMESPACED_KYVERNO : KYVERNO;
  const expressions = new Expressions(parsed?.extension ? environment.extend(parsed.extension) : environment, options);
  const { reads, variables } = expressions;
  const sound = errors.length === 0 ? parsed : undefined;
  expressions.declare(sound?.spec.variables ?? []);
  const conditions = expressions.conditions(sound?.spec.matchConditions ?? []);
  const body = sound?.compileBody(expressions);
  const exceptions = compileExceptions(object, options, reads);
  const excuse = excusing(exceptions);
  const failure = failureFor(options);
  const setting = { served: options.served, namespace, variables };

  function decide(call: Call, subject: RawObject, request?: AdmissionRequest, template?: Template) {
    if (failure || !body) return failure?.() as Promise<Judgement>;
    if (exceptions.length === 0) return run(body, call, subject, request, template);
    const meets = (own: readonly Expression[]) => orIgnored(() => meetsException(call, own, request, template), spec);
    return after(excuse(call, meets), (excused) => excused ?? run(body, call, subject, request, template));
  }

  function run(work: Body, call: Call, subject: RawObject, request?: AdmissionRequest, template?: Template) {
    if (request && template && !work.readsWorkloads) call.set(template.variablesOf(request));
    if (conditions.length === 0 && !work.readsWorkloads) return work.run(call, subject, template, request);
    const ifMet = () =>
      after(
        orIgnored(() => call.meets(conditions), spec),
        (isMet): Eventually<Judgement> => (isMet ? work.run(call, subject, template, request) : { result: "skip" }),
      );
    return template && work.readsWorkloads ? catching(ifMet, leaveToPods) : ifMet();
  }

  const autogen = withWorkloads(spec);
  const constraints = autogen ?? spec.matchConstraints ?? {};
  noteSelector(constraints, "spec.matchConstraints", reads);
  const { match, unserved } = matchesFor(mode === "JSON" ? {} : constraints, phase, options);
  const { readsWorkloads, validations } = body ?? {};
  const written: WrittenInCel = {
    language: "cel",
    constraints,
    hasAutogen: autogen !== undefined,
    variables,
    conditions,
    exceptions,
    readsWorkloads,
    validations,
  };
  const rule: PolicyRule = {
    name: "",
    phase,
    ...settingsOf(spec),
    ...(admission?.enabled === false && { mode: "audit", onlyInAudits: true }),
    match,
    namespaces: namespacesIn(constraints),
    audit: background?.enabled !== false,
    reinvoke: body?.reinvoke,
    isAutogen: autogen !== undefined,
    written,
    judge(request, world) {
      const call = new Call(setting, world, request);
      call.set(objectsOf(request));
      const isOwn = !namespace || namespaceOf(request) === namespace;
      return call.judge(() =>
        after(isOwn && isMatched(constraints, request, world), (isIn): Eventually<Judgement> =>
          isIn ? decide(call, request.object ?? {}, request, autogen && Template.of(request)) : { result: "unmatched" },
        ),
      );
    },
  };
  if (mode === "JSON") {
    rule.judgeJson = async (payload, world) => {
      const call = new Call(setting, world);
      call.set({ object: parseJson(JSON.stringify(payload)) });
      return call.judge(() => decide(call, payload as RawObject));
    };
  }
  return { errors, warnings: autogenWarnings(spec), rules: [rule], reads, unserved };
}

/** An exception names a workload by the workload's own fields. One that reads a Pod's is given the Pod. */
async function meetsException(call: Call, own: readonly Expression[], request?: AdmissionRequest, template?: Template) {
  try {
    return await call.meets(own);
  } catch (error) {
    if (!request || !template) throw error;
    call.set(template.variablesOf(request));
    try {
      return await call.meets(own);
    } finally {
      call.set(objectsOf(request));
    }
  }
}

/** Where Kubernetes gives a policy null, Kyverno gives it an empty map. */
const objectsOf = ({ object, oldObject }: AdmissionRequest) => ({ object: object ?? {}, oldObject: oldObject ?? {} });

/** A JSON Patch that is written for a Pod seldom fits its workload, and the Pods will get it in any case. */
function leaveToPods(error: unknown): Judgement {
  if (error instanceof PolicyError) return { result: "skip" };
  throw error;
}
