// What a rule does once its match and its preconditions are met.
import type { RawObject } from "../../../kube/object.ts";
import type { Path } from "../../../manifests/yaml.ts";
import type { FieldError } from "../field-errors.ts";
import type { Judgement, LanguageOptions, PolicyRule } from "../policy.ts";
import type { Reads } from "../world.ts";
import type { Call } from "./call.ts";
import type { FailureAction, PolicySpec, Rule } from "./schema.ts";
import type { Scope } from "./scope.ts";

/** What the parts of an object are compiled with. Each adds what is wrong with it, and what it reads. */
export interface Compilation extends LanguageOptions {
  warnings: FieldError[];
  reads: Reads;
}

export interface PolicyCompilation extends Compilation {
  policy: RawObject;
  spec: PolicySpec;
}

export interface Body {
  phase: PolicyRule["phase"];
  /** Overrides the failure action of the rule and of the policy. */
  failureAction?: FailureAction;
  /** It has nothing to say of a deletion, so none need be sent. */
  ignoresDeletions?: boolean;
  /** An update is let through if the stored object fails too, unless `allowExistingViolations` is false. */
  allowsExisting?: boolean;
  /** An exception that lists Pod Security controls excuses only those, which it finds in `call.exceptions`. */
  takesExclusions?: boolean;
  /** Settings for the compiled rules, which override those that come from the policy. */
  settings?: Partial<PolicyRule>;
  /**
   * It throws a CelError for the result `error`. Until it first waits, it may also throw `Pending`, and is then run
   * again. After that it must read the scope inside `call.settle`.
   */
  run(call: Call, scope: Scope): Judgement | Promise<Judgement>;
}

/** `at` is the rule's path. */
export type CompileBody = (rule: Rule, at: Path, compilation: PolicyCompilation) => Body[];

export const PASS: Judgement = { result: "pass" };
export const SKIP: Judgement = { result: "skip" };
export const UNMATCHED: Judgement = { result: "unmatched" };

/** The code is the rule's name, so that a refusal ends in `[POLICY/RULE]`. */
export function failure({ rule }: Call, message: string): Judgement {
  return { result: "fail", findings: [{ code: rule, message: message.trim().replace(/\s*\n\s*/g, " ") }] };
}
