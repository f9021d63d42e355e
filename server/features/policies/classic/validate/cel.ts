// `validate.cel` and `celPreconditions`, which are a ValidatingAdmissionPolicy inside a rule.
import type { Path } from "../../../../manifests/yaml.ts";
import { Call as CelCall, PolicyError } from "../../cel/call.ts";
import { KUBERNETES } from "../../cel/environments.ts";
import { Expressions } from "../../cel/expressions.ts";
import { compileParams } from "../../cel/params.ts";
import type { Named } from "../../cel/schemas.ts";
import { compileValidations } from "../../cel/validations.ts";
import { fieldError } from "../../field-errors.ts";
import type { Judgement } from "../../policy.ts";
import { failure, SKIP, type Compilation, type CompileBody } from "../body.ts";
import { asRead } from "../built-ins.ts";
import type { Call } from "../call.ts";

export const compileCel: CompileBody = ({ validate: { cel, message } = {}, celPreconditions }, rule, compilation) => {
  if (!cel) return [];
  const at = [...rule, "validate", "cel"];
  const { served, namespace, reads } = compilation;
  const expressions = new Expressions(KUBERNETES, compilation, reads, {
    variables: [...at, "variables"],
    validations: [...at, "expressions"],
    auditAnnotations: [...at, "auditAnnotations"],
    matchConditions: [...rule, "celPreconditions"],
  });
  expressions.declare(cel.variables);
  const conditions = expressions.conditions(celPreconditions);
  const validations = cel.expressions.map((one) => ({ ...one, message: one.message || message }));
  const validate = compileValidations({ ...cel, validations }, expressions, { stopsAtFirst: true });
  const paramRef = cel.paramRef && { ...cel.paramRef, namespace: cel.paramRef.namespace || namespace };
  const paramsFor = compileParams(cel.paramKind, paramRef, served, reads, fieldError([...at, "paramKind"], "").field);
  const setting = { served, namespace, variables: expressions.variables };

  async function decide({ rule: code }: Call, inner: CelCall): Promise<Judgement> {
    if (conditions.length > 0 && !(await inner.meets(conditions))) return SKIP;
    const judgement = await validate(inner);
    if (judgement.result !== "fail") return judgement;
    return { ...judgement, findings: judgement.findings.map((finding) => ({ ...finding, code })) };
  }

  async function run(call: Call): Promise<Judgement> {
    const { request, world, template } = call;
    const inner = new CelCall(setting, call.metered, request);
    if (template) {
      const objects = { object: asRead(call, request.object), oldObject: asRead(call, request.oldObject) };
      inner.set({ ...objects, request: { ...request, ...objects } });
    }
    return inner.judge(async () => {
      let judgement: Judgement = { result: "pass" };
      for (const params of await paramsFor(request, world)) {
        inner.set({ params });
        inner.forgetVariables();
        // As in the API server, an expression that cannot be evaluated refuses the write.
        judgement = await decide(call, inner).catch((error: unknown) => {
          if (error instanceof PolicyError) return failure(call, error.message);
          throw error;
        });
        if (judgement.result !== "pass") break;
      }
      return judgement;
    });
  }

  return [{ phase: "validate", run }];
};

/** `webhookConfiguration.matchConditions`, which see what was written and not a workload's Pod. */
export function compileMatchConditions(written: readonly Named[], at: Path, compilation: Compilation) {
  if (written.length === 0) return undefined;
  const expressions = new Expressions(KUBERNETES, compilation, compilation.reads, { matchConditions: at });
  const conditions = expressions.conditions(written);
  const setting = { ...compilation, variables: expressions.variables };
  async function judge(call: Call): Promise<Judgement> {
    const inner = new CelCall(setting, call.metered, call.request);
    return inner.judge(async () => ({ result: (await inner.meets(conditions)) ? "pass" : "unmatched" }));
  }
  return (call: Call): Judgement => call.ask("matchConditions", () => judge(call), 0);
}
