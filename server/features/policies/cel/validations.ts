import { KIB } from "../../../support/bytes.ts";
import { after, catching, type Eventually } from "../../../support/eventually.ts";
import { textOf } from "../../../support/json.ts";
import type { Finding, Judgement } from "../policy.ts";
import type { Call } from "./call.ts";
import type { Expression, Expressions } from "./expressions.ts";
import type { Annotation, Validation } from "./schemas.ts";

export interface ValidationsOptions {
  /** Kyverno stops at the first that fails, and the API server goes on. */
  stopsAtFirst: boolean;
}

export function compileValidations(
  spec: { validations: Validation[]; auditAnnotations: Annotation[] },
  expressions: Expressions,
  { stopsAtFirst }: ValidationsOptions,
): ((call: Call) => Eventually<Judgement>) & { validations: Expression[] } {
  if (spec.validations.length + spec.auditAnnotations.length === 0) {
    expressions.refuse(["spec", "validations"], "The policy checks nothing.", "Add a validation.");
  }
  const checks = spec.validations.map((validation, index) => compileValidation(validation, index, expressions));
  const annotate = compileAnnotations(spec.auditAnnotations, expressions);

  /** Runs the checks from `first` on, and goes on later after one that waits. */
  function runFrom(first: number, call: Call, findings: Finding[], errors: unknown[]): Eventually<Judgement> {
    for (let index = first; index < checks.length; index++) {
      if (stopsAtFirst && findings.length + errors.length > 0) break;
      try {
        const finding = checks[index]?.check(call);
        if (finding instanceof Promise) {
          return finding
            .then(
              (late) => late && findings.push(late),
              (error: unknown) => errors.push(error),
            )
            .then(() => runFrom(index + 1, call, findings, errors));
        }
        if (finding) findings.push(finding);
      } catch (error) {
        errors.push(error);
      }
    }
    if (findings.length === 0 && errors.length > 0) throw errors[0];
    return after(annotate(call), (properties): Judgement =>
      findings.length > 0 ? { result: "fail", findings, properties } : { result: "pass", properties },
    );
  }
  const run = (call: Call) => runFrom(0, call, [], []);
  return Object.assign(run, { validations: checks.map(({ test }) => test) });
}

function compileValidation(validation: Validation, index: number, expressions: Expressions) {
  const { expression, message, messageExpression } = validation;
  const at = ["spec", "validations", index];
  const test = expressions.compile(expression, [...at, "expression"], "bool");
  const computed = messageExpression && expressions.compile(messageExpression, [...at, "messageExpression"], "string");
  const written = message?.trim() || `failed expression: ${expression.trim()}`;

  const saying = (text: string): Finding => ({ code: `validation-${index}`, message: text.replace(/\s*\n\s*/g, " ") });
  let plain: Finding | undefined;
  const findingOf = (call: Call) =>
    after(computed ? said(call, computed) : undefined, (text) =>
      text?.trim() ? saying(text.trim()) : (plain ??= saying(written)),
    );
  const check = (call: Call) => after(call.isTrue(test), (isTrue) => (isTrue ? undefined : findingOf(call)));
  return { test, check };
}

/** An annotation that is null or empty is left out, as is one that fails. */
export function compileAnnotations(annotations: readonly Annotation[], expressions: Expressions) {
  const compiled = annotations.map(({ key, valueExpression }, index) => {
    return { key, value: expressions.compile(valueExpression, ["spec", "auditAnnotations", index, "valueExpression"]) };
  });
  async function annotate(call: Call): Promise<Record<string, string> | undefined> {
    const entries = [];
    for (const { key, value } of compiled) {
      const text = await said(call, value);
      if (text) entries.push([key, text.slice(0, LONGEST_ANNOTATION)]);
    }
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }
  return (call: Call) => (compiled.length > 0 ? annotate(call) : undefined);
}

/** The API server's limit. */
const LONGEST_ANNOTATION = 10 * KIB;

/** What a policy says of a verdict never changes that verdict. */
const said = (call: Call, expression: Expression) =>
  after(
    catching(
      () => call.value(expression),
      () => undefined,
    ),
    textOf,
  );
