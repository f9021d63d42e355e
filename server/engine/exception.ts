import { z } from "zod";
import { whereSchema } from "../config/where.ts";
import { resource, type KubeObject } from "../kube/object.ts";
import type { RuleViolation } from "../rules/rule.ts";
import { StateForbidden, type State } from "../rules/state.ts";
import type { Scope } from "./scope.ts";

const specSchema = z.strictObject({
  rules: z.array(z.string().min(1)).min(1),
  where: whereSchema.refine((where) => Object.keys(where).length > 0, "give it a key, or leave it out").optional(),
  reason: z.string().trim().min(1, "say why the exception is needed"),
  expires: z.iso.datetime({ offset: true, error: "expected a time such as 2031-03-01T00:00:00Z" }).optional(),
});

export const ruleExceptionSchema = z.looseObject({ spec: specSchema });

export interface RuleException extends KubeObject {
  spec: z.output<typeof specSchema>;
}

export const RULE_EXCEPTIONS = resource<RuleException>("gatehouse.dev/v1alpha1", "RuleException", {
  clusterScoped: true,
});

export interface ExcusedViolation extends RuleViolation {
  /** The name of the RuleException. */
  exception: string;
}

const validity = new WeakMap<RuleException, boolean>();

/** One that is malformed excuses nothing. The API server stores few such, but `check` may be given any. */
function isValid(exception: RuleException): boolean {
  if (!validity.has(exception)) validity.set(exception, ruleExceptionSchema.safeParse(exception).success);
  return validity.get(exception) === true;
}

/** A replica that may not read them has none, and so refuses what they would excuse. */
async function exceptionsIn(state: State): Promise<readonly RuleException[]> {
  try {
    return state.list(RULE_EXCEPTIONS);
  } catch (error) {
    return error instanceof StateForbidden ? [] : state.live(RULE_EXCEPTIONS);
  }
}

/** For each violation, the name of the first exception that excuses it now. */
export async function excusesFor(violations: readonly RuleViolation[], scope: Scope, state: State) {
  const flagged = new Set(violations.flatMap(({ rule, code }) => [rule, `${rule}/${code}`]));
  const inForce: RuleException[] = [];
  for (const exception of await exceptionsIn(state)) {
    if (!isValid(exception)) continue;
    const { rules, where, expires } = exception.spec;
    const hasExpired = expires !== undefined && Date.parse(expires) <= Date.now();
    if (!hasExpired && rules.some((item) => flagged.has(item)) && (await scope.matches(where))) inForce.push(exception);
  }
  return violations.map(({ rule, code }) => {
    const found = inForce.find(({ spec }) => spec.rules.includes(rule) || spec.rules.includes(`${rule}/${code}`));
    return found && (found.metadata?.name ?? "");
  });
}
