// What `gatehouse explain` finds. It is also its JSON output.
import type { Mode, OnError } from "../config/schema.ts";
import type { Where } from "../config/where.ts";
import type { Phase } from "../entries/entry.ts";
import type { Operation } from "../kube/admission-review.ts";

export interface Explanation {
  kind: string;
  subresource?: string;
  operation: Operation;
  /** Absent for a cluster-scoped kind. */
  namespace?: string;
  /** Set for a manifest. Without one it is about an object with no labels and a name that nothing mentions. */
  name?: string;
  /** In the order in which they run. */
  rules: AppliedRule[];
  leftOut: LeftOutRule[];
  outage: Outage;
}

export interface Settings {
  mode: Mode;
  onError: OnError;
  options?: unknown;
  /** Indexes into the Config's `overrides`. Absent where the rule's own settings hold. */
  override?: number;
  optionsFrom?: number;
}

/** The settings of the writes that also match each of these. */
export type OtherSettings = Settings & { where: Where[] };

export interface AppliedRule extends Settings {
  rule: string;
  phase: Phase;
  /** The names of the `matchConditions` that a write must meet, where there is no manifest to try them on. */
  conditions: string[];
  /** The first that covers a violation gives it its mode. `where` has what is still to be matched. */
  narrow: { override: number; mode: Mode; codes?: readonly string[]; where: Where }[];
  exceptions: { name: string; rules: string[]; where: Where; expires?: string; hasExpired: boolean }[];
  otherwise: OtherSettings[];
}

export interface LeftOutRule {
  rule: string;
  reason: string;
  override?: number;
  otherwise: OtherSettings[];
}

export interface Outage {
  /** Which of these writes go through with every replica down. For a manifest it is `all` or `none`. */
  survive: "all" | "some" | "none";
  /** The rules that make the API server call a replica. `reason` says why a policy has no skip. */
  callers: { rule: string; for: Calls; reason?: string }[];
}

/** The writes for which a rule needs a replica. */
export type Calls = "violations" | "its-match" | "every-write" | "too-large" | "this-write";
