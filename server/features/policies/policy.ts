// What every language compiles a policy to.
import type { Mode, OnError } from "../../config/schema.ts";
import type { Heading } from "../../engine/active-rule.ts";
import type { AdmissionRequest } from "../../kube/admission-review.ts";
import type { RawObject, Resource } from "../../kube/object.ts";
import type { Match } from "../../rules/rule.ts";
import type { Background, Changed, Generated } from "./background.ts";
import type { FieldError } from "./field-errors.ts";
import type { Reads, World } from "./world.ts";

export interface Policy {
  kind: string;
  name: string;
  /** Set for a tenant's policy, which judges only this namespace. */
  namespace?: string;
  heading?: Heading;
  /** If there are any, the rules only fail, with the first error as their reason. */
  errors: FieldError[];
  /** What Kyverno accepts, but is probably a mistake. */
  warnings?: FieldError[];
  rules: PolicyRule[];
  /** The rules that the controller runs. They are not among `rules`. */
  background: BackgroundRule[];
  reads: Reads;
  /** What a classic policy's text matches, in the terms of the CEL policies. A kind that may come later is a wildcard. */
  resourceRules?: { apiGroups: string[]; resources: string[] }[];
  /** The resources that it names and that are not served. Compile it again once they are. */
  unserved: string[];
}

export interface PolicyRule {
  /** Within the policy. Empty if the policy is a single rule. */
  name: string;
  /** Tells it from the rule of the same name that has another mode in other namespaces. */
  variant?: string;
  /** The rules that it runs as one. A test has a result for each. */
  parts?: PolicyRule[];
  phase: "validate" | "mutate";
  mode: Exclude<Mode, "off">;
  onError: OnError;
  /** No write falls under two of them. They may take in more than the rule does, since `judge` matches again. */
  match: Match[];
  /** Globs, if its text has them. `judge` finds the objects of every other namespace unmatched. */
  namespaces?: readonly string[];
  /** Whether audits run it. */
  audit: boolean;
  /** It is never called for a write. */
  onlyInAudits?: true;
  /** It matches workloads only for the sake of their Pods. */
  isAutogen?: boolean;
  /** A mutator that runs a second time if a later one changes the object, or only if a later webhook does. */
  reinvoke?: boolean | "after-webhooks";
  /** Set if the controller runs it, and no replica does. */
  background?: Background;
  /** What its skip is made from, if it can have one. Each language has more fields. */
  written?: { language: "cel" | "classic" };
  /** It gives a promise only if it may wait, and throws or rejects only with the world's `StateUnavailable`. */
  judge(request: AdmissionRequest, world: World): Judgement | Promise<Judgement>;
  /** Set, with an empty `match`, if the rule is for any JSON and not for writes. */
  judgeJson?(payload: unknown, world: World): Promise<Judgement>;
}

/** Its `match` names its triggers, or what it may delete. It acts where `judge` passes. */
export type BackgroundRule<Work = Background> = Pick<PolicyRule, "name" | "match" | "judge" | "judgeJson"> & {
  background: Work;
};

/** Kyverno's results, and `unmatched` for a write that it would give none. */
export type Judgement =
  /** `foundNothing` is set if the match does take it in, and it lacks what the rule judges, such as a loop's elements. */
  | { result: "unmatched"; foundNothing?: true }
  | { result: "skip"; exceptions?: string[] }
  | {
      result: "pass";
      patched?: RawObject;
      generated?: Generated[];
      changed?: Changed[];
      properties?: Record<string, string>;
    }
  | { result: "fail"; findings: Finding[]; properties?: Record<string, string> }
  | { result: "error"; reason: string };

export interface Finding {
  code: string;
  message: string;
}

export interface CompileOptions {
  /** Every kind that the cluster serves, with all of its versions. */
  served: readonly Resource[];
  /** The PolicyExceptions that may count. A policy takes those that name it, and leaves out any that has errors. */
  exceptions?: readonly RawObject[];
  /** The bindings of Kubernetes' own policies. A policy takes those that name it. */
  bindings?: readonly RawObject[];
  /** The GlobalContextEntries. A policy of the cluster takes those that it names. */
  globalEntries?: readonly RawObject[];
  /** Whether it may match the kinds that no webhook of ours is sent, such as Leases. A test's policy may. */
  matchesAnyKind?: boolean;
  /** It is in a test that has a JSON payload, which a DeletingPolicy may judge with no resource rules. */
  hasPayload?: boolean;
}

export interface LanguageOptions extends CompileOptions {
  namespace?: string;
  /** What is known to be wrong already. The language adds to it. */
  errors: FieldError[];
}

/** How one kind of policy is compiled. */
export interface Language {
  resource: Resource;
  compile(
    object: RawObject,
    options: LanguageOptions,
  ): Pick<Policy, "errors" | "warnings" | "rules" | "reads" | "resourceRules" | "unserved">;
}
