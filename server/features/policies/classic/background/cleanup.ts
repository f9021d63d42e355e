// CleanupPolicy and ClusterCleanupPolicy.
import { z } from "zod";
import { ONLY_IN_BACKGROUND } from "../../background.ts";
import { nothingOf } from "../../cel/background/rule.ts";
import { matchesFor } from "../../cel/entries.ts";
import { fieldError, parseFields } from "../../field-errors.ts";
import type { Language, PolicyRule } from "../../policy.ts";
import { propagationPolicy, schedule } from "../../schedule.ts";
import { noReads } from "../../world.ts";
import { PASS, SKIP, UNMATCHED, type Compilation } from "../body.ts";
import { Call } from "../call.ts";
import { compileConditions } from "../conditions/conditions.ts";
import { compileContext } from "../context.ts";
import { resourceRulesOf, unservedIn } from "../entries.ts";
import { filtersOf, kindsIn, namesUsers } from "../filters.ts";
import { compileMatch } from "../match.ts";
import { context, fields, match } from "../schema.ts";

const cleanupSpec = fields({
  match,
  exclude: match.optional(),
  context,
  conditions: z.unknown().optional(),
  schedule,
  deletionPropagationPolicy: propagationPolicy,
});

export const compileCleanupPolicy: Language["compile"] = (policy, options) => {
  const { errors, served } = options;
  const spec = parseFields(cleanupSpec, policy["spec"], ["spec"], errors);
  if (!spec) return nothingOf(options);
  if (kindsIn(spec.match).length === 0) {
    errors.push(fieldError(["spec", "match"], "It names no kind.", "List them under resources.kinds."));
  }
  for (const field of ["match", "exclude"] as const) {
    for (const [filter, path] of filtersOf(spec[field])) {
      if (!namesUsers(filter) && !filter.resources?.operations?.length) continue;
      errors.push(fieldError(["spec", field, ...path], "A cleanup has no user and no operation.", "Take them out."));
    }
  }

  const compilation: Compilation = { ...options, warnings: [], reads: noReads() };
  const isMatched = compileMatch(spec, ["spec"], compilation);
  const withContext = compileContext(spec.context, ["spec", "context"], compilation);
  const conditions = compileConditions(spec.conditions, ["spec", "conditions"], errors);
  const resourceRules = resourceRulesOf(spec.match, ["CREATE"], served);
  const rule: PolicyRule = {
    ...ONLY_IN_BACKGROUND,
    match: matchesFor({ resourceRules }, "validate", options).match.filter(({ subresource }) => !subresource),
    background: {
      does: "delete",
      reads: compilation.reads,
      schedule: spec.schedule,
      propagationPolicy: spec.deletionPropagationPolicy,
    },
    async judge(request, world) {
      const call = new Call(request, world);
      return call.judge(() => {
        if (!isMatched(call)) return UNMATCHED;
        return conditions.evaluate(withContext(call, call.scope.withValues({ target: call.object }))).holds
          ? PASS
          : SKIP;
      });
    },
  };
  return {
    errors,
    warnings: compilation.warnings,
    rules: [rule],
    reads: noReads(),
    unserved: unservedIn(spec.match, served),
  };
};
