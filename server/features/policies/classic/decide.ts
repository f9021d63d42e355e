// One rule on one write, in Kyverno's order: match, context and preconditions, exceptions, the body, the stored object.
import { asCreate, subjectOf } from "../../../kube/admission-review.ts";
import { after } from "../../../support/eventually.ts";
import type { Judgement } from "../policy.ts";
import { attempt } from "./attempt.ts";
import { SKIP, UNMATCHED, type Body } from "./body.ts";
import type { Call } from "./call.ts";
import type { Exception } from "./exceptions.ts";
import type { Test } from "./match.ts";
import type { Scope } from "./scope.ts";
import { withPod } from "./template.ts";

export interface Steps {
  isMatched: Test;
  /** Whether the write has this rule's failure action. */
  applies?: Test;
  /** Gives a judgement if the policy as a whole leaves the write out, or cannot run. */
  screen: (call: Call) => Judgement | undefined;
  enter: (call: Call, scope: Scope) => Scope | undefined;
  exceptionsFor?: (call: Call) => Exception[];
  body: Body;
  allowsExisting: boolean;
  properties?: Record<string, string>;
}

export function decide(steps: Steps, call: Call): Judgement | Promise<Judgement> {
  if (!steps.isMatched(call) || steps.applies?.(call) === false) return UNMATCHED;
  return steps.screen(call) ?? after(run(steps, call), (judgement) => conclude(steps, call, judgement));
}

function run({ enter, exceptionsFor, body }: Steps, call: Call): Judgement | Promise<Judgement> {
  const scope = enter(call, call.scope);
  if (!scope) return SKIP;
  call.exceptions = exceptionsFor?.(call);
  const excusing = call.exceptions?.filter(({ podSecurity }) => !body.takesExclusions || podSecurity.length === 0);
  return excusing?.length ? { result: "skip", exceptions: excusing.map(({ name }) => name) } : body.run(call, scope);
}

function conclude(steps: Steps, call: Call, found: Judgement): Judgement | Promise<Judgement> {
  if (found.result === "unmatched") return { ...found, foundNothing: true };
  if (found.result !== "pass" && found.result !== "fail") return found;
  const judgement = steps.properties ? { ...found, properties: { ...steps.properties, ...found.properties } } : found;
  if (judgement.result === "fail") {
    return steps.allowsExisting ? after(failedBefore(steps, call), (failed) => (failed ? SKIP : judgement)) : judgement;
  }
  if (!judgement.patched || !call.template) return judgement;
  return { ...judgement, patched: withPod(subjectOf(call.request), call.template, judgement.patched) };
}

/** Who wrote the stored object is not known. */
const SOMEONE = { username: "gatehouse:someone" };

/** Whether the stored object would fail too, if it were created now. */
function failedBefore(steps: Steps, call: Call): boolean | Promise<boolean> {
  const { request } = call;
  if (request.operation !== "UPDATE") return false;
  const before = call.on(asCreate(request, request.oldObject));
  // It is matched as an object of its own kind, so a rule for a subresource excuses nothing.
  const resource = { ...request.resource, ...request.kind };
  const anonymous = call.on({ ...before.request, userInfo: SOMEONE, resource, subResource: undefined });
  const judgement = call.settle(() => attempt(() => (steps.isMatched(anonymous) ? run(steps, before) : UNMATCHED)));
  return after(judgement, (stored) => stored?.result === "fail");
}
