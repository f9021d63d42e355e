import type { Operation } from "../kube/admission-review.ts";
import type { RawObject, Resource } from "../kube/object.ts";
import type { MatchCondition } from "../rules/rule.ts";

export type Phase = "mutate" | "validate";

export type FailurePolicy = "Fail" | "Ignore";

/** Where a replica advertises its entries, on the admission port. */
export const ENTRIES_PATH = "/entries";

/** Starts the path of each shared entry. The first release answers 404 there, where under /validate it would admit. */
export const SHARED_PREFIX = "/shared/";

export interface Advertisement {
  replica: string;
  /** A hash of the rules, their code and the Config that they read. Equal hashes mean equal verdicts. */
  ruleSet: string;
  /** One entry for each module's rule. Every release serves these, so they are safe while releases are mixed. */
  entries: Entry[];
  /** The same rules in as few entries as can hold them. Absent in a release that has no such paths. */
  sharedEntries?: Entry[];
  /** The rules that cannot work on this replica just now, though it is ready. */
  degraded?: { rule: string; reason: string }[];
}

/** One phase of one resource: a path on the replicas, and an item in a webhook configuration. */
export interface Entry {
  name: string;
  phase: Phase;
  path: string;
  /** The names of the rules that run there. Absent in the first release. */
  rules?: string[];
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
  namespaceSelector: { matchExpressions: { key: string; operator: "NotIn"; values: string[] }[] };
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
}
