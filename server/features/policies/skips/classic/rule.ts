// When a rule of a ClusterPolicy has nothing to say. It follows the steps of `classic/decide.ts`.
import { parse } from "../../../../cel/cel.ts";
import { all, any, NEVER, type Formula } from "../../../../cel/formulas/formula.ts";
import type { Named } from "../../cel/schemas.ts";
import type { Action } from "../../classic/actions.ts";
import type { Rule } from "../../classic/schema.ts";
import { templatePathOf } from "../../classic/template.ts";
import type { WrittenInClassic } from "../../classic/written.ts";
import { evaluator } from "../cel/expression.ts";
import { podPathOf } from "../shapes.ts";
import { and, choose, constant, fails, holds, isDecided, lacking, UNKNOWN, type Value } from "../values.ts";
import type { Outcomes, Write } from "../write.ts";
import { gateOf, passesChecks } from "./checks.ts";
import { NULL } from "./json.ts";
import { fitsAny, isMatched, selectsNamespace } from "./match.ts";
import { passesPodSecurity } from "./pod-security.ts";
import { builtInsOf, objectsOf, podOf } from "./scope.ts";
import type { Scope } from "./variables.ts";

export function classicOutcomes(written: WrittenInClassic, write: Write): Outcomes {
  const { rule, placement, action, exceptions, matchConditions } = written;
  const path = (placement.isAutogen && templatePathOf({ kind: write.resource.kind })) || [];
  const isScreened = () => meetsAll(matchConditions, celOf(write, []));
  const gate = () => gateOf(rule, builtInsOf(write, path));
  const excusing = exceptions.filter(
    ({ conditions, podSecurity = [] }) => conditions === undefined && podSecurity.length === 0,
  );
  return {
    unmatched: () => fails(and(isMatched(placement, write), hasAction(action, write))),
    leftOut() {
      const { areUnmet, areReadable } = gate();
      const isExcused = any(...excusing.map((exception) => holds(isMatched(exception, write))));
      return any(fails(isScreened()), all(isDecided(isScreened()), any(areUnmet, all(areReadable, isExcused))));
    },
    complies() {
      const { scope, areReadable } = gate();
      return all(isDecided(isScreened()), areReadable, passesValidation(rule, write, path, scope));
    },
  };
}

/** The first override that takes in the namespace decides. */
function hasAction({ mode, usual = mode, overrides = [] }: Action, write: Write): Value {
  const namespace = choose(
    write.isNamespaced,
    () => write.parts.namespace,
    () => constant(""),
  );
  return overrides.reduceRight(
    (otherwise, { namespaces, namespaceSelector, mode: own }) => {
      const isSelected = namespaceSelector
        ? selectsNamespace(namespaceSelector, write)
        : constant(namespaces !== undefined);
      const applies = namespaces ? and(fitsAny(namespace, namespaces), isSelected) : isSelected;
      return choose(
        applies,
        () => constant(own === mode),
        () => otherwise,
      );
    },
    constant(usual === mode),
  );
}

/** The first body that a rule has is the one that runs. */
function passesValidation(
  { validate = {}, celPreconditions, verifyImages }: Rule,
  write: Write,
  path: readonly string[],
  scope: Scope,
): Formula {
  const { manifests, podSecurity, cel, assert } = validate;
  const subject = write.object ?? write.oldObject ?? UNKNOWN;
  if (manifests !== undefined || verifyImages) return holds(lacking("a signature"));
  if (podSecurity) {
    const own = podPathOf(write);
    return own ? passesPodSecurity(podSecurity, podOf(subject, own)) : NEVER;
  }
  if (cel) {
    if (cel.paramKind && cel.paramRef) return holds(lacking("params"));
    const evaluate = celOf(write, path, cel.variables);
    const applies = meetsAll(celPreconditions, evaluate);
    return any(all(isDecided(applies), holds(meetsAll(cel.expressions, evaluate))), fails(applies));
  }
  if (assert !== undefined) return holds(lacking("an assertion tree"));
  return passesChecks(validate, scope, podOf(subject, path, constant({ apiVersion: "v1", kind: "Pod" })));
}

function celOf(write: Write, path: readonly string[], variables: readonly Named[] = []) {
  const trees = new Map(variables.map(({ name, expression }) => [name, parse(expression)]));
  return evaluator({ ...objectsOf(write, path), request: write.request, params: NULL }, trees);
}

const meetsAll = (tests: readonly { expression: string }[], evaluate: ReturnType<typeof evaluator>) =>
  and(...tests.map(({ expression }) => evaluate(parse(expression))));
