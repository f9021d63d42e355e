// What the serving thread and a worker say to each other.
import type { MessagePort } from "node:worker_threads";
import type { Config } from "../config/schema.ts";
import type { Call, Outcome, Review, RuleDescription } from "../engine/active-rule.ts";
import type { KubeObject, RawObject, Resource } from "../kube/object.ts";
import type { LiveOptions } from "../rules/state.ts";
import type { KnownRule } from "../ruleset/known-rule.ts";
import type { Compiled } from "./module-loader.ts";

export interface WorkerData {
  config: Config;
  /** Absent for the first worker, which compiles the modules and describes their rules. */
  compiled?: Compiled;
  /** Whether to hand back the calls of a tenant that has had more than its share of the thread. */
  sharesTime: boolean;
  /** Indexed by `Slot`. It can be read while the worker is stuck. */
  status: Int32Array;
  /** Carries the answers to `list`, for which the worker blocks. */
  listPort: MessagePort;
}

export const Slot = {
  /** Rises with each call and each message. */
  progress: 0,
  /** Whose code ran last: the call's id, its rule's index and its tenant. While loading, `rule` is a module's index. */
  call: 1,
  rule: 2,
  tenant: 3,
  /** Not zero while the worker waits for a list or takes it in, which is not the rule's time. */
  listing: 4,
  /** In MiB: what the worker used when it last looked, and what the pool allows it. */
  memory: 5,
  allowance: 6,
} as const;

/** The values of `listing`. */
export const WAITING = 1;
export const ANSWERED = 2;

export const NO_RULE = -1;

/** The exit code of a worker that has found itself over its memory limit. */
export const OUT_OF_MEMORY = 77;

/** The calls that share one request. Objects that are the request's own are left out. */
export interface Batch {
  object?: RawObject;
  oldObject?: RawObject | null;
  /** As `Date.now()` counts. */
  deadline: number;
  tenant: number;
  checkConditions?: Review["checkConditions"];
  checkSkipIf?: boolean;
  calls: [id: number, rule: number, call: Pick<Call, "variant" | "probeConfig" | "watchUser">][];
}

export type Read =
  | { verb: "get"; kind: Resource<KubeObject>; name: string; namespace?: string }
  | { verb: "live"; kind: Resource<KubeObject>; namespace?: string; options?: LiveOptions }
  | { verb: "list"; kind: Resource<KubeObject> };

export interface ReadResult {
  json?: string;
  failure?: Outcome["failure"];
}

/** What has become of a kind since the worker last asked. */
export interface ListChanges {
  stored: KubeObject[];
  removed: string[];
}

/** An AdmissionReview and its `Batch`, as JSON, which is quicker than a structured clone. */
export type Sent = [review: string, batch: string];

export type ToWorker = Sent[] | (ReadResult & { readId: number });

export interface Description {
  known: KnownRule[];
  rules: RuleDescription[];
  /** A hash of all the code. */
  digest: string;
  /** The modules and what they import, but for packages. */
  files: string[];
  compiled: Compiled;
}

export type FromWorker =
  | { type: "loaded"; description?: string }
  | { type: "unloadable"; reason: string }
  /** A number is the time of a call that had nothing to say, and text is any other outcome, as JSON. */
  | { type: "answers"; ids: Int32Array; outcomes: (number | string)[] }
  | { type: "read"; callId: number; readId: number; read: Read }
  | { type: "handedBack"; callId: number }
  | { type: "strayError"; rule: number; reason: string };

export const stalled = (budget: number) => `it held its thread for more than ${budget} ms, and was stopped`;
