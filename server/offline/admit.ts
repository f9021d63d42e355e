// The API server's part in admission, for when there is none: which rules a write reaches, and in what order.
import type { ActiveRule, Review } from "../engine/active-rule.ts";
import { Deadline } from "../engine/deadline.ts";
import { emptyDecision, type Decision } from "../engine/decision.ts";
import { decide } from "../engine/engine.ts";
import { probeRequest } from "../entries/evidence.ts";
import { TIMEOUT_SECONDS } from "../entries/webhook-settings.ts";
import { coveringRules, isWildcard } from "../entries/wildcard.ts";
import type { Operation, User } from "../kube/admission-review.ts";
import { apiVersionOf, isKind, resource, splitApiVersion, type RawObject } from "../kube/object.ts";
import type { State } from "../rules/state.ts";
import type { RuleSet } from "../ruleset/rule-set.ts";
import { memoized, memoizedWeakly } from "../support/collections.ts";
import { matchesAny } from "../support/glob.ts";
import { SECOND } from "../support/time.ts";

export interface Write {
  operation: Operation;
  /** For a deletion, the object that is going. */
  object: RawObject;
  oldObject?: RawObject;
  /** The object's resource, for wildcards. It follows from the kind unless given. */
  plural?: string;
  subresource?: string;
  user: User;
}

export interface AdmitOptions extends Pick<Review, "checkSkipIf" | "fetch" | "passed"> {
  /** What the API server does to the object between the mutators and the validators. */
  afterMutation?: (object: RawObject) => RawObject;
}

export interface Admission extends Decision {
  /** False if every rule is for other writes, or is off for this one. */
  judged: boolean;
}

type Rules = Pick<RuleSet, "rules" | "exemptNamespaces">;

/** What a replica allows a rule: the entry's timeout, less the second that the API server may have rounded up. */
const BUDGET = (TIMEOUT_SECONDS - 1) * SECOND;

/** Runs the mutators and then the validators. Unlike the API server, it goes on after a refusal. */
export async function admit(
  ruleSet: Rules,
  write: Write,
  state: State,
  { afterMutation = (object) => object, checkSkipIf = true, fetch, passed }: AdmitOptions = {},
): Promise<Admission> {
  const reached = rulesReachedBy(write, ruleSet);
  let hasRun = false;
  const review = { state, checkConditions: true, checkSkipIf, fetch, passed, timed: () => void (hasRun = true) };
  const inPhase = (phase: string) => reached.filter((rule) => rule.phase === phase);
  const mutated = await call(inPhase("mutate"), write, review);
  const validated = await call(inPhase("validate"), { ...write, object: afterMutation(mutated.object) }, review);
  const failures = [...mutated.failures, ...validated.failures];
  return {
    judged: hasRun || failures.length > 0,
    object: validated.object,
    patch: mutated.patch,
    violations: [...mutated.violations, ...validated.violations],
    excused: [...mutated.excused, ...validated.excused],
    failures,
    warnings: [...new Set([...mutated.warnings, ...validated.warnings])],
  };
}

/** The rules that are for this kind of write, in its namespace. */
export function rulesReachedBy(write: Write, { rules, exemptNamespaces }: Rules): ActiveRule[] {
  const isInScope = (rule: ActiveRule, home = homeOf(rule, write)) =>
    (rule.tenant ?? home) === home && (rule.ignoresExemptions || !matchesAny(exemptNamespaces, home));
  const candidates = candidatesIn(rules)(write.object.kind ?? "");
  return withWildcardsResolved(candidates, write).filter((rule) => reaches(rule, write) && isInScope(rule));
}

/** By an object's kind, so that a write costs nothing for the rules of other kinds. */
const candidatesIn = memoizedWeakly((rules: readonly ActiveRule[]) =>
  memoized((kind) =>
    rules.filter((rule) => rule.resource.kind === kind || rule.subresource !== undefined || isWildcard(rule)),
  ),
);

function withWildcardsResolved(rules: readonly ActiveRule[], write: Write): readonly ActiveRule[] {
  if (!rules.some(isWildcard)) return rules;
  const { apiVersion = "", kind = "", metadata } = write.object;
  const guessed = resource(apiVersion, kind, { plural: write.plural, clusterScoped: !metadata?.namespace });
  const request = probeRequest({ ...write, resource: guessed });
  return rules.flatMap((rule) => (isWildcard(rule) ? coveringRules([rule], request) : rule));
}

function reaches(rule: ActiveRule, { object, operation, plural = rule.resource.plural, subresource }: Write): boolean {
  // A subresource's object may be of another kind, as a pod's Eviction is.
  const isTarget = subresource === undefined ? isKind(object, rule.resource) : plural === rule.resource.plural;
  return isTarget && rule.subresource === subresource && rule.operations.includes(operation);
}

function homeOf({ resource }: ActiveRule, { object: { kind, metadata } }: Write): string {
  return (resource.namespaced ? metadata?.namespace : kind === "Namespace" && metadata?.name) || "";
}

async function call(
  rules: ActiveRule[],
  write: Write,
  review: Omit<Review, "request" | "deadline">,
): Promise<Decision> {
  const [first] = rules;
  if (!first) return emptyDecision(write.object);
  const { apiVersion = "" } = write.object;
  const { version } = splitApiVersion(apiVersion);
  const canRead = ({ resource }: ActiveRule) => write.subresource !== undefined || resource.versions.includes(version);
  const written = write.subresource ? first.resource : { ...first.resource, versions: [version] as const };
  const { operation, object, oldObject, subresource } = write;
  const probe = { resource: written, operation, object, oldObject, subresource };
  const request = { ...probeRequest(probe), userInfo: write.user, dryRun: false };

  const deadline = new Deadline(BUDGET);
  const decision = await decide(rules.filter(canRead), { request, deadline, ...review });
  deadline.release();
  for (const { name, resource, variants } of rules.filter((rule) => !canRead(rule))) {
    const mode = variants.findLast((variant) => variant.mode !== "off")?.mode as "enforce" | "warn" | "audit";
    const reason = `it reads ${apiVersionOf(resource)}, and only an API server can convert ${apiVersion} to that`;
    decision.failures.push({ rule: name, mode, reason });
  }
  return decision;
}
