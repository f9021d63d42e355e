// What `check` and `audit` found. `-o json` prints it as it is, so every field here is a promise.
import { verdictOf, type Decision, type Failure, type Verdict } from "../engine/decision.ts";
import type { Operation } from "../kube/admission-review.ts";
import { splitApiVersion, type KubeObject } from "../kube/object.ts";
import type { Manifest } from "../manifests/parse.ts";
import type { RuleViolation } from "../rules/rule.ts";
import { groupBy } from "../support/collections.ts";
import type { Admission } from "./admit.ts";

export interface Report {
  passed: boolean;
  /** How many objects were read. */
  objects: number;
  /** How many of them no rule looked at, by kind. Deletions are not counted, since few rules are about those. */
  unjudged: Record<string, number>;
  /** In an audit: the kinds that it read, which are those that its rules are for. */
  kinds?: string[];
  /** In an audit: a row for each rule. */
  rules?: RuleTally[];
  results: Result[];
  /** What could not be read. */
  errors: (Place & { message: string })[];
}

/** How many objects had each result. Those that are warned of break a rule that is in warn or audit mode. */
export type RuleTally = { rule: string } & Record<"passed" | "refused" | "warned" | "excused" | "undecided", number>;

/** Absent for an object in a cluster. */
export interface Place {
  file?: string;
  line?: number;
}

export interface Result extends Place {
  apiVersion?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  /** Absent in an audit. */
  operation?: Operation;
  /** Whether any rule looked at it. */
  judged: boolean;
  verdict: Verdict;
  violations: ReportedViolation[];
  /** Those that do not count, each with the name of its RuleException. */
  excused: (ReportedViolation & { exception: string })[];
  failures: Failure[];
  warnings: string[];
  /** With `--show-mutations`: what the mutators changed, as a JSON Patch and as the lines of a diff. */
  patch?: Decision["patch"];
  diff?: string[];
}

type ReportedViolation = Omit<RuleViolation, "scopes"> & Pick<Place, "line">;

export function resultOf(decision: Admission, source?: Manifest, operation?: Operation): Result {
  const reported = ({ rule, mode, code, field, value, message, remedy, properties }: RuleViolation) => {
    return {
      line: source?.lineOf(stepsOf(field)),
      rule,
      mode,
      code,
      field,
      value,
      message,
      remedy,
      ...(properties && { properties }),
    };
  };
  const { apiVersion, kind, metadata } = decision.object;
  return {
    file: source?.file,
    line: source?.lineOf([]),
    apiVersion,
    kind,
    namespace: metadata?.namespace,
    name: metadata?.name ?? metadata?.generateName,
    operation,
    judged: decision.judged,
    verdict: verdictOf(decision),
    violations: decision.violations.map(reported),
    excused: decision.excused.map((violation) => ({ ...reported(violation), exception: violation.exception })),
    failures: decision.failures,
    warnings: [...(source?.warnings ?? []), ...decision.warnings.map(String)],
  };
}

export const isUnjudged = ({ judged, operation }: Result): boolean => !judged && operation !== "DELETE";

/** As kubectl takes it: `Rollout.argoproj.io`, or `Pod`. */
export function groupKindOf({ apiVersion = "", kind = "" }: KubeObject): string {
  const { group } = splitApiVersion(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

export function countByKind(objects: readonly KubeObject[]): Report["unjudged"] {
  return Object.fromEntries([...groupBy(objects, groupKindOf)].map(([kind, { length }]) => [kind, length]));
}

/** The keys in `spec.rules[0].host`, in `metadata.labels[example.com/team]`, or in a mutator's JSON Pointer. */
function stepsOf(field: string): string[] {
  if (!field.startsWith("/")) return [...field.matchAll(/\[([^\]]*)\]|[^.[]+/g)].map(([key, inner]) => inner ?? key);
  return field
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}
