import type { RawObject } from "../kube/object.ts";
import type { RuleViolation } from "../rules/rule.ts";
import type { ExcusedViolation } from "./exception.ts";
import type { PatchOperation } from "./patch.ts";

/** A rule that threw, or did not answer in time. With `onError: admit`, its mode is warn. */
export interface Failure extends Pick<RuleViolation, "rule" | "mode"> {
  reason: string;
  /** Set when it could not read the cluster, so that another replica may do better. */
  handOff?: true;
}

export interface Decision {
  violations: RuleViolation[];
  excused: ExcusedViolation[];
  failures: Failure[];
  /** What the rules chose to tell the user. */
  warnings: string[];
  /** The object after the mutators, and the patch that gives it. */
  object: RawObject;
  patch: PatchOperation[];
}

export function emptyDecision(object: RawObject): Decision {
  return { violations: [], excused: [], failures: [], warnings: [], object, patch: [] };
}

export type Verdict = "admitted" | "refused" | "undecided";

/** Only rules in enforce mode count. A refusal stands even if another rule failed, since no answer could undo it. */
export function verdictOf({ violations, failures }: Pick<Decision, "violations" | "failures">): Verdict {
  if (violations.some(({ mode }) => mode === "enforce")) return "refused";
  return failures.some(({ mode }) => mode === "enforce") ? "undecided" : "admitted";
}
