import type { ZodType } from "zod";
import type { Config, Mode, OnError } from "../config/schema.ts";
import type { AdmissionRequest, Operation, User } from "../kube/admission-review.ts";
import type { KubeObject, RawObject, Resource } from "../kube/object.ts";
import type { DeclaredLookup } from "./lookups.ts";
import type { State } from "./state.ts";

export interface Violation {
  /** Stable, so that programs can match on it. */
  code: string;
  /** Such as `spec.hostnames[0]`. */
  field: string;
  /** The offending value. With the code, it tells an old violation from a new one. */
  value?: unknown;
  message: string;
  remedy: string;
  /** Where the violation takes effect, such as a route's Gateways. An update may not carry it to a new place. */
  scopes?: readonly string[];
  /** More for reports to show, such as a policy's audit annotations. */
  properties?: Record<string, string>;
}

/** A violation, with the rule that found it and the mode that the rule ran in. */
export interface RuleViolation extends Violation {
  rule: string;
  mode: Exclude<Mode, "off">;
}

/** What `validate` gives for an object that the rule is not about, so that reports show no pass for it. */
export const LEFT_OUT: readonly Violation[] = Object.freeze([]);

export const SEVERITIES = ["critical", "high", "medium", "low", "info"] as const;
export type Severity = (typeof SEVERITIES)[number];

export interface MatchCondition {
  name: string;
  /** CEL, evaluated by the API server. */
  expression: string;
}

export interface Settings<Options> {
  /** The rule's own options from the Config. */
  options: Options;
  config: Config;
}

/**
 * CEL that is true only where the rule would have nothing to say, so that the API server need not call.
 * A function gives it for one of the matched kinds, or gives undefined if CEL cannot say it there.
 */
export type SkipIf<Options> = string | ((settings: Settings<Options> & { kind: string }) => string | undefined);

export interface Match<T extends KubeObject = RawObject, Options = unknown> {
  resource: Resource<T>;
  subresource?: string;
  /** CREATE and UPDATE unless given. */
  operations?: readonly Operation[];
  /** The rule sees only the requests that meet all of these. Its probe must meet them too. */
  matchConditions?: readonly MatchCondition[] | ((settings: Settings<Options>) => readonly MatchCondition[]);
}

export interface RuleContext<T, Options> extends Settings<Options> {
  /** The rule's mode for this write. */
  mode: Mode;
  operation: Operation;
  /** The kind that is written. For a Pod rule it is `Pod`, or the workload's. */
  kind: string;
  /** Empty until the API server has generated it. */
  name: string;
  /** Such as `exec`. Empty for the object itself. */
  subresource: string;
  /** Empty for a cluster-scoped object. */
  namespace: string;
  /** The stored object, on UPDATE and DELETE. */
  oldObject: T | undefined;
  user: User;
  dryRun: boolean;
  /** What the client calls itself, which anyone can set. */
  fieldManager: string | undefined;
  /** For policies, whose languages read it whole. Their mutators find in it the object as earlier ones left it. */
  readonly request: AdmissionRequest;
  state: State;
  /** Aborts at the request's deadline. */
  readonly signal: AbortSignal;
  /** `fetch`, ended at the deadline. On a probe it is the probe's own. */
  readonly fetch: typeof fetch;
  /** Shows the user a warning, whatever the verdict. */
  warn(message: string): void;
}

/** An object that the rule must flag or change. It is also sent as a dry run, so it must be valid for its kind. */
export interface Probe<T, Options> {
  object: T;
  /** The first of the match's operations unless given. */
  operation?: Operation;
  subresource?: string;
  oldObject?: T;
  user?: User;
  /** All that the rule sees of the cluster. */
  state?: readonly RawObject[];
  /** Used in place of the configured options, which might allow the object. */
  options?: Options;
  /** Stands in for `context.fetch`, so that readiness never depends on another service. */
  fetch?: FetchStandIn;
}

export type FetchStandIn = (...request: Parameters<typeof fetch>) => Response | Promise<Response>;

/** What every rule can set, whatever it matches and does. */
export interface RuleSettings<Options> {
  /** A DNS label. It is the rule's key under `rules` in the Config. */
  name: string;
  /** Enforce unless given. The Config overrides it. */
  mode?: Mode | ((config: Config) => Mode);
  /** Keeps the rule off until the Config has a key for it. */
  optIn?: boolean;
  options?: ZodType<Options>;
  /** What `state.get` and `state.list` may read: a kind, or `{ resource, namespace, name, labelSelector }` for less. */
  lookups?: readonly DeclaredLookup[];
  /** More kinds for `state.live` alone, which no replica needs to cache. */
  liveLookups?: readonly DeclaredLookup[];
  /** `admit` lets a write through, with a warning, if the rule fails or no replica answers. */
  onError?: OnError;
  skipIf?: SkipIf<NoInfer<Options>>;
}

export interface Validator<T, Options> {
  /** A list, or a generator. The engine reads no further than `MOST_VIOLATIONS`, and then refuses for the rest. */
  validate(object: T, context: RuleContext<T, Options>): Iterable<Violation> | Promise<Iterable<Violation>>;
  /** False refuses an update even for violations that the stored object has too. */
  ratchet?: boolean;
  /** False keeps the rule out of audits, which judge stored objects and do not know who wrote them. */
  audit?: boolean;
  /** False keeps every RuleException from excusing the rule. */
  excusable?: boolean;
  /** Every code that it can give, so that a RuleException with a misspelt one gets a warning. */
  codes?: readonly string[];
  /** These two are for PolicyReports, whose dashboards sort and group by them. */
  severity?: Severity;
  category?: string;
}

export interface Mutator<T, Options> {
  /** Edits its own copy of the object. It must be idempotent, and it sees objects that no schema has checked. */
  mutate(object: T, context: RuleContext<T, Options>): void | Promise<void>;
  /** The mutators that run before this one. Otherwise they run by name. */
  after?: readonly string[];
}

export type RuleOn<T extends KubeObject, Options, Item = Resource<T> | Match<T, Options>> = RuleSettings<Options> & {
  match: readonly Item[];
  /** One for each matched kind. */
  probe: Probe<T, NoInfer<Options>> | readonly Probe<T, NoInfer<Options>>[];
} & (Validator<T, Options> | Mutator<T, Options>);

export type Rule = RuleOn<RawObject, unknown> & {
  /** Set by `definePodRule`: the rule is given the Pod, or the workload's template, in place of the object. */
  isPodRule?: true;
};
