import { z } from "zod";
import { whereSchema } from "../config/where.ts";
import { resource, type KubeObject, type RawObject } from "../kube/object.ts";
import type { RuleViolation } from "../rules/rule.ts";
import { StateForbidden, type State } from "../rules/state.ts";
import { after, type Eventually } from "../support/eventually.ts";
import type { Blame } from "./blame.ts";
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
  status?: ExceptionStatus;
}

export interface ExceptionStatus {
  observedGeneration?: number;
  valid?: boolean;
  expired?: boolean;
  message?: string;
  excusedObjects?: number;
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
export function isWellFormed(exception: RuleException): boolean {
  if (!validity.has(exception)) validity.set(exception, ruleExceptionSchema.safeParse(exception).success);
  return validity.get(exception) === true && !exception.metadata?.deletionTimestamp;
}

export const hasExpired = (expires: string | undefined) => expires !== undefined && Date.parse(expires) <= Date.now();

/** Kept under the list's first item, and so for as long as a cache or an input holds that. */
const indexes = new WeakMap<RuleException, { of: readonly RuleException[]; index: WhereIndex<RuleException> }>();

/** A new status is no reason to build the index again. */
function isSame(a: RuleException, b?: RuleException): boolean {
  if (a === b) return true;
  const [{ uid, generation, deletionTimestamp } = {}, other] = [a.metadata, b?.metadata];
  if (!uid || !generation) return false;
  return uid === other?.uid && generation === other.generation && deletionTimestamp === other.deletionTimestamp;
}

function indexOf(all: readonly [RuleException, ...RuleException[]]): WhereIndex<RuleException> {
  const known = indexes.get(all[0]);
  if (known?.of.length === all.length && known.of.every((one, at) => isSame(one, all[at]))) return known.index;
  const index = new WhereIndex(all.filter(isWellFormed), ({ spec }) => spec.where);
  indexes.set(all[0], { of: all, index });
  return index;
}

/** A replica that may not read them has none, and so refuses what they would excuse. */
export function exceptionsIn(state: State): Eventually<readonly RuleException[]> {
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

/** Matches a `where` with a write, and then with one of its violations. */
export interface Matcher {
  scope: Scope;
  blame: Blame;
}

/** For each violation, the name of the first exception that excuses it now. A promise only if there may be one. */
export function excusesFor(violations: readonly RuleViolation[], write: Matcher, state: State) {
  return after(exceptionsIn(state), (all) => {
    const near = all.length > 0 ? indexOf(all as [RuleException]).candidatesFor(write.scope) : [];
    return after(near, (candidates) => (candidates.length > 0 ? excusesAmong(candidates, violations, write) : []));
  });
}

async function excusesAmong(near: RuleException[], violations: readonly RuleViolation[], { scope, blame }: Matcher) {
  const flagged = new Set(violations.flatMap(itemsFor));
  const inForce = [];
  for (const { metadata, spec } of near) {
    if (hasExpired(spec.expires) || !spec.rules.some((item) => flagged.has(item))) continue;
    if (await scope.matches(spec.where)) inForce.push({ ...spec, name: metadata?.name ?? "" });
  }
  const excuses = [];
  for (const violation of violations) {
    const items = itemsFor(violation);
    const named = inForce.filter(({ rules }) => items.some((item) => rules.includes(item)));
    const firsts = named.length > 0 ? await blame.firstOf(named, violation) : [];
    excuses.push(firsts.includes(undefined) ? undefined : firsts[0]?.name);
  }
  return excuses;
}
