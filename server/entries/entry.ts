import type { Operation } from "../kube/admission-review.ts";
import type { RawObject, Resource } from "../kube/object.ts";
import type { MatchCondition } from "../rules/rule.ts";

export type Phase = "mutate" | "validate";

export type FailurePolicy = "Fail" | "Ignore";

/** Where a replica advertises its entries, on the admission port. */
export const ENTRIES_PATH = "/entries";

/** `GET /changes?since=VERSION` is answered once a replica's rules have another version. */
export const CHANGES_PATH = "/changes";

export interface Advertisement {
  replica: string;
  /** A hash of the build, the Config and the modules. With equal revisions, equal hashes mean equal verdicts. */
  ruleSet: string;
  entries: Entry[];
  /** The rules that cannot work on this replica just now, though it is ready. */
  degraded?: { rule: string; reason: string }[];
  /** The names of the rules that enforce anywhere. */
  enforcing?: string[];
  /** Only where rules change while the replica serves: the objects that they come from, and the names of each's. */
  revisions?: { id: string; generation: number; rules: string[]; remark?: Remark }[];
  /** Differs whenever `revisions` has changed. */
  version?: string;
  /** Set if the replica tells the API server from other callers by a token in the path. */
  takesToken?: boolean;
}

/** What a replica has to say of a revision, for its object's status. */
export interface Remark {
  /** Whether it does less than its object asks. */
  isFault: boolean;
  reason: string;
  message: string;
}

/** One phase of one resource: a path on the replicas, and an item in a webhook configuration. */
export interface Entry {
  name: string;
  phase: Phase;
  path: string;
  /** The names of the rules that run there. */
  rules: string[];
  webhook: WebhookSettings;
  probe: EntryProbe;
}

/** An item of a configuration's `webhooks`, less the `name` and the `clientConfig`. */
export interface WebhookSettings {
  rules: { apiGroups: string[]; apiVersions: string[]; resources: string[]; operations: Operation[]; scope: string }[];
  failurePolicy: FailurePolicy;
  timeoutSeconds: number;
  sideEffects: "None";
  matchPolicy: "Equivalent";
  admissionReviewVersions: ["v1"];
  namespaceSelector: { matchExpressions: { key: string; operator: "In" | "NotIn"; values: string[] }[] };
  matchConditions?: MatchCondition[];
  reinvocationPolicy?: "IfNeeded";
}

/** A request that reaches the entry. The object has the probe namespace and the configured labels, but no nonce. */
export interface EntryProbe {
  resource: Resource;
  subresource?: string;
  operation: Operation;
  object: RawObject;
  oldObject?: RawObject;
  /** Set where no rule has a probe of its own. A replica answers it, but it is not fit for a dry run. */
  isPlaceholder?: true;
}
