import { z } from "zod";
import { whereSchema } from "../config/where.ts";
import { resource, type KubeObject, type RawObject } from "../kube/object.ts";
import type { RuleViolation } from "../rules/rule.ts";
import { StateForbidden, type State } from "../rules/state.ts";
import type { Scope } from "./scope.ts";
import { WhereIndex } from "./where-index.ts";

const specSchema = z.strictObject({
  rules: z.array(z.string().min(1)).min(1),
  where: whereSchema.refine((where) => Object.keys(where).length > 0, "give it a key, or leave it out").optional(),
  reason: z.string().trim().min(1, "say why the exception is needed"),
  expires: z.iso.datetime({ offset: true, error: "expected a time such as 2031-03-01T00:00:00Z" }).optional(),
});

export const ruleExceptionSchema = z.looseObject({ spec: specSchema });

export interface RuleException extends KubeObject {
  metadata?: RawObject["metadata"];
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

/** One that is malformed excuses nothing, and nor does one that a finalizer keeps after it was deleted. */
function counts(exception: RuleException): boolean {
  if (!validity.has(exception)) validity.set(exception, ruleExceptionSchema.safeParse(exception).success);
  return validity.get(exception) === true && !exception.metadata?.deletionTimestamp;
}

export const hasExpired = (expires: string | undefined) => expires !== undefined && Date.parse(expires) <= Date.now();

/** Kept under the list's first item, and so for as long as a cache or an input holds that. */
const indexes = new WeakMap<RuleException, { of: readonly RuleException[]; index: WhereIndex<RuleException> }>();

function indexOf(all: readonly [RuleException, ...RuleException[]]): WhereIndex<RuleException> {
  const known = indexes.get(all[0]);
  if (known?.of.length === all.length && known.of.every((one, position) => one === all[position])) return known.index;
  const index = new WhereIndex(all.filter(counts), ({ spec }) => spec.where);
  indexes.set(all[0], { of: all, index });
  return index;
}

/** A replica that may not read them has none, and so refuses what they would excuse. */
async function exceptionsIn(state: State): Promise<readonly RuleException[]> {
  try {
    return state.list(RULE_EXCEPTIONS);
  } catch (error) {
    return error instanceof StateForbidden ? [] : state.live(RULE_EXCEPTIONS);
  }
}

/** The items of `spec.rules` that excuse a violation. */
function itemsFor({ rule, code }: RuleViolation): string[] {
  // It stands for violations of any code, which nobody has looked at.
  return code === "too-many-violations" ? [rule] : [rule, `${rule}/${code}`];
}

/** For each violation, the name of the first exception that excuses it now. */
export async function excusesFor(violations: readonly RuleViolation[], scope: Scope, state: State) {
  const all = await exceptionsIn(state);
  const candidates = all.length > 0 ? await indexOf(all as [RuleException]).candidatesFor(scope) : [];
  const flagged = new Set(violations.flatMap(itemsFor));
  const inForce: RuleException[] = [];
  for (const exception of candidates) {
    const { rules, where, expires } = exception.spec;
    if (hasExpired(expires) || !rules.some((item) => flagged.has(item))) continue;
    if (await scope.matches(where)) inForce.push(exception);
  }
  return violations.map(itemsFor).map((items) => {
    const found = inForce.find(({ spec }) => items.some((item) => spec.rules.includes(item)));
    return found && (found.metadata?.name ?? "");
  });
}
