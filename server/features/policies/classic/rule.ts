// One written rule, compiled to a rule for each of its bodies, kinds of workload and failure actions.
import { OPERATIONS, type AdmissionRequest } from "../../../kube/admission-review.ts";
import type { Path } from "../../../manifests/yaml.ts";
import { matchesFor } from "../cel/entries.ts";
import { fieldError } from "../field-errors.ts";
import type { World } from "../world.ts";
import { compileActions } from "./actions.ts";
import type { ClassicRule } from "./apply-one.ts";
import type { Placement } from "./autogen.ts";
import { compileBodies } from "./bodies.ts";
import { PASS, UNMATCHED, type Body, type PolicyCompilation } from "./body.ts";
import { Call, type CallOptions } from "./call.ts";
import { compileContext } from "./context.ts";
import { decide, type Steps } from "./decide.ts";
import { resourceRulesOf } from "./entries.ts";
import type { Exception } from "./exceptions.ts";
import { kindsIn, namespacesIn, readsUser } from "./filters.ts";
import { compileImageExtractors } from "./images.ts";
import { compileGate } from "./loops.ts";
import { compileMatch } from "./match.ts";
import { noteRoles } from "./roles.ts";
import type { Rule } from "./schema.ts";
import type { WrittenInClassic } from "./written.ts";

/** What the policy's rules share. */
export interface Shared extends PolicyCompilation {
  /** The spec could not be read whole, and says only which writes each rule is for. */
  isOutline: boolean;
  exceptionsOf(rule: string): Exception[];
  screen: Steps["screen"];
}

/** Compiles the rule once. The function that it returns applies it to its own kinds, or to workloads. */
export function compileRule(rule: Rule, at: Path, shared: Shared): (placement: Placement) => ClassicRule[] {
  const { errors, reads, spec, served, screen } = shared;
  if (kindsIn(rule.match).length === 0) {
    errors.push(fieldError([...at, "match"], "It names no kind.", "List them under resources.kinds."));
  }
  const readsRoles = /request\.(roles|clusterRoles)\b/.test(JSON.stringify(rule));
  if (readsRoles) noteRoles(reads, fieldError(at, "").field);
  const imagesOf =
    rule.imageExtractors && compileImageExtractors(rule.imageExtractors, [...at, "imageExtractors"], errors);
  const enter = compileGate(rule, at, shared);
  const bodies = bodiesOf(rule, at, shared).map((body) => ({ body, actions: compileActions(rule, body, at, shared) }));
  const settings = {
    onError: (spec.webhookConfiguration?.failurePolicy ?? spec.failurePolicy) === "Ignore" ? "admit" : "refuse",
    // An audit has no user.
    audit: spec.background !== false && !readsUser(rule),
    ...(spec.admission === false && ({ mode: "audit", onlyInAudits: true } as const)),
  } as const;

  return (placement) => {
    const { name, isAutogen } = placement;
    const options: CallOptions = { rule: name, isAutogen, readsRoles, imagesOf };
    const isMatched = compileMatch(placement, at, isAutogen ? { ...shared, errors: [] } : shared);
    const exceptionsFor = compileExcuses(rule, name, at, shared);

    const exceptions = shared.exceptionsOf(name).map((one) => one.spec);
    const { matchConditions = [] } = spec.webhookConfiguration ?? {};

    return bodies.flatMap(({ body, actions }) => {
      const operations = OPERATIONS.filter((operation) => operation !== "DELETE" || !body.ignoresDeletions);
      const { match } = matchesFor(
        { resourceRules: resourceRulesOf(placement.match, operations, served) },
        body.phase,
        shared,
      );
      return actions.map((action, index): ClassicRule => {
        const { mode, applies } = action;
        const written: WrittenInClassic = { language: "classic", rule, placement, action, exceptions, matchConditions };
        const allowsExisting =
          body.allowsExisting === true && mode === "enforce" && rule.validate?.allowExistingViolations !== false;
        const steps = {
          isMatched,
          applies,
          screen,
          enter,
          exceptionsFor,
          body,
          allowsExisting,
          properties: rule.reportProperties,
        };
        return {
          name,
          ...(index > 0 && { variant: mode }),
          phase: body.phase,
          // As Kyverno's own webhook is, so that a sidecar which is added later is mutated too.
          ...(body.phase === "mutate" && { reinvoke: "after-webhooks" as const }),
          isAutogen,
          mode,
          ...settings,
          match,
          namespaces: namespacesIn(placement.match),
          judge: judgeBy(steps, options),
          gate: body.settings?.background && judgeBy({ ...steps, body: { ...body, run: () => PASS } }, options),
          written: placement.isCustom ? undefined : written,
          ...body.settings,
        };
      });
    });
  };
}

const judgeBy = (steps: Steps, options: CallOptions) => (request: AdmissionRequest, world: World) => {
  const call = new Call(request, world, options);
  return call.judge(() => decide(steps, call));
};

/** If an error left the rule with no body, it gets an empty one, so that the writes which it matches are still known. */
function bodiesOf(rule: Rule, at: Path, shared: Shared): Body[] {
  const bodies = shared.isOutline ? [] : compileBodies(rule, at, shared);
  if (bodies.length > 0 || shared.errors.length === 0 || rule.generate || rule.mutate?.targets) return bodies;
  return [{ phase: rule.mutate ? "mutate" : "validate", ignoresDeletions: true, run: () => UNMATCHED }];
}

/** An exception is written for a workload as it is, and not for its Pod. */
function compileExcuses(rule: Rule, name: string, at: Path, shared: Shared): Steps["exceptionsFor"] {
  const exceptions = shared.exceptionsOf(name);
  if (exceptions.length === 0) return undefined;
  const withContext = compileContext(rule.context, [...at, "context"], { ...shared, errors: [] });
  return (call) => {
    const written = call.template ? call.on(call.request, { ...call.options, isAutogen: false }) : call;
    return exceptions.filter((one) => one.matches(written, () => withContext(written, written.scope)));
  };
}
