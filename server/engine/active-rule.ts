import type { Formula } from "../cel/formulas/formula.ts";
import type { Config, Mode, OnError } from "../config/schema.ts";
import type { Where } from "../config/where.ts";
import type { EntryProbe, FailurePolicy, Phase } from "../entries/entry.ts";
import type { AdmissionRequest, Operation, User } from "../kube/admission-review.ts";
import type { RawObject, Resource } from "../kube/object.ts";
import type { Lookup } from "../rules/lookups.ts";
import type { FetchStandIn, MatchCondition, RuleViolation, Severity, Violation } from "../rules/rule.ts";
import type { State } from "../rules/state.ts";
import type { Deadline } from "./deadline.ts";
import type { Housekeeping } from "./housekeeping.ts";
import type { PatchOperation } from "./patch.ts";

/** A rule as the Config has set it, on one of the kinds that it matches. */
export interface ActiveRule extends RuleDescription {
  /** Calls the rule's function, on this thread or in a worker. It never throws or rejects. */
  run(call: Call): Outcome | Promise<Outcome>;
  /** For `explain`: what a policy, which matches writes by itself, makes of this one. Undefined if it cannot tell. */
  ownMatch?(review: Review): Promise<{ result: string; exceptions?: string[]; foundNothing?: true } | undefined>;
  /** A compiled rule has this in place of a `skipIf`. */
  skip?: CompiledSkip;
  /** For `explain`: why compliant writes still need a replica, as a sentence. Undefined if they do not. */
  whyNoSkip?(): string | undefined;
  /** Set if the rule is in two entries: this one runs it only in the namespaces where it has this policy. */
  onlyUnder?: FailurePolicy;
  /** For a Pod rule on a workload: the mutators that its Pods will pass through. */
  podMutators?: readonly ActiveRule[];
  /** For the same: the kinds that the workload creates, down to its Pods, and that the rule judges too. */
  alsoJudges?: readonly string[];
}

/** Each formula is made when it is first asked for. */
export interface CompiledSkip {
  /** True only where the rule has nothing to say. */
  whole(): Formula;
  /** The part of that which comes from its match alone. */
  unmatched(): Formula;
}

/** What the source of a rule decides, and not its author. `ruleset/traits.ts` has them for each source. */
export interface Traits {
  /**
   * Who evaluates `matchConditions`. Advisory ones only save calls, since the rule has nothing to say where they are
   * false. Those left to the API server take an entry of their own. A replica evaluates the third sort again.
   */
  conditions: "advisory" | "api-server" | "replica";
  /** Its entry has a path with no digest, unless it is shared with a rule that has no such path. */
  plainPath: boolean;
  /** The base manifests do not grant what its lookups, probes and audits need. */
  needsRights: boolean;
  /** It is given copies of the objects, which it might sort or edit. */
  getsCopies: boolean;
  /** The ratchet excuses nothing if it reads the user, since its author may not have thought of that. */
  watchesUser: boolean;
  /** A mutator that need not be idempotent: it runs exactly once in a call, in the order given. */
  once: boolean;
  /** Such a mutator runs a second time if another changes the object after it, or only if another webhook does. */
  reinvoked?: boolean | "after-webhooks";
  /** Set for a tenant's rule: the only namespace whose writes it sees. Such rules share entries of their own. */
  tenant?: string;
  /** Globs. The rule's own match leaves out the objects of every other namespace, so a replica does not run it on them. */
  namespaces?: readonly string[];
  /** It has no entry, and runs only in audits. */
  onlyInAudits?: true;
  /** It stands for what the API server itself enforces, in the exempt namespaces too. */
  ignoresExemptions?: true;
  /** The updates of finalizers and owner references that it need not see. */
  housekeeping: Housekeeping;
  heading?: Heading;
}

/** What a PolicyReport says of a rule beside each of its results. */
export interface Heading {
  /** The rule's name unless given. */
  policy?: string;
  /** A violation's code unless given. */
  rule?: string;
  severity?: Severity;
  category?: string;
  /** Whether a violation is a `fail` or a `warn`. Unless given, it is a `fail` where the rule enforces. */
  scored?: boolean;
}

/** All that the engine knows of a rule. It is plain data, since a module's code is only ever loaded by workers. */
export interface RuleDescription extends Traits {
  name: string;
  phase: Phase;
  resource: Resource;
  subresource?: string;
  operations: readonly Operation[];
  matchConditions: readonly MatchCondition[];
  /** The overrides that name the rule, in order, and last its own settings, which have no `where`. */
  variants: readonly Variant[];
  /** For a Pod rule: where this kind keeps its Pod. Empty for a Pod itself. */
  templatePath?: readonly string[];
  /** The kind is one of the Config's `workloads`, so no API server has checked its template or given it defaults. */
  isCustomWorkload?: true;
  lookups: readonly Lookup[];
  liveLookups: readonly Lookup[];
  after: readonly string[];
  ratchet?: boolean;
  audit: boolean;
  excusable: boolean;
  codes?: readonly string[];
  probe: Omit<EntryProbe, "resource" | "subresource"> & {
    user?: User;
    state?: readonly RawObject[];
    /** For a Pod rule: the Pod that this probe was made from. */
    pod?: RawObject;
  };
}

export interface Variant {
  where?: Where;
  /** What else the write must match, where the variant joins several overrides. */
  also?: readonly Where[];
  /** The strictest that a violation can have. */
  mode: Mode;
  onError: OnError;
  skipIf?: string;
  /** Set if some violations may have modes of their own: the overrides that give them, and the mode of all others. */
  narrow?: { overrides: readonly NarrowOverride[]; others: Mode };
  /** For `explain`: the override that decides and the one that gave the options, as indexes, and those options as JSON. */
  origin?: { override?: number; optionsFrom?: number; options?: string };
}

/** An override that is for some codes, containers or images. */
export interface NarrowOverride {
  /** Its place in the Config. */
  index: number;
  where?: Where;
  codes?: readonly string[];
  mode: Mode;
}

/** A rule with the settings that it has for one write. */
export interface RuleInScope {
  rule: ActiveRule;
  /** The index of the variant that the write falls under. */
  settings: number;
  mode: RuleViolation["mode"];
  /** The mode that a failure counts in. */
  failureMode: RuleViolation["mode"];
  /** For a Pod rule that has judged a workload: the Pod, to which the mutators may have added containers. */
  pod?: RawObject;
}

/** Everything that a decision depends on, besides the rules. */
export interface Review {
  request: AdmissionRequest;
  /** The AdmissionReview that the request came in. Sending that to a worker is quicker than writing it out again. */
  bytes?: Buffer;
  state: State;
  deadline: Deadline;
  /**
   * Where no API server has done so: evaluate each rule's `matchConditions` first. One that cannot be evaluated fails
   * the rule, or under "where-possible" counts as met.
   */
  checkConditions?: boolean | "where-possible";
  /** Fail a rule whose `skipIf` would have hidden what it did. */
  checkSkipIf?: boolean;
  /** A user waits for the verdict, so a refusal that a lagging cache may have caused is worth a live read. */
  confirmMisses?: boolean;
  /** Stands in for `context.fetch`. */
  fetch?: FetchStandIn;
  /** Told how long each call of a rule took, in milliseconds. */
  timed?(rule: string, ms: number): void;
  /** Told of each rule that judged the object and found nothing. */
  passed?(rule: string): void;
}

export interface Call {
  review: Review;
  /** The request's object, or for a Pod rule its Pod; and likewise the stored one. */
  object: RawObject;
  oldObject?: RawObject;
  /** An index into the rule's `variants`. */
  variant: number;
  /** Set for the rule's probe, which sees this Config and its own options in place of the variant's. */
  probeConfig?: Config;
  /** Report whether the rule reads `user`. */
  watchUser?: boolean;
}

export interface Outcome {
  ms: number;
  violations?: readonly Violation[];
  warnings?: string[];
  /** Absent unless a mutator changed something. */
  change?: { object: RawObject; patch: PatchOperation[] };
  failure?: { reason: string; handOff?: true };
  readUser?: boolean;
  /** The rule is not about this object, so that it neither passed nor failed. */
  isLeftOut?: true;
}
