// What `gatehouse migrate` finds. It is also its JSON output.
import type { ConfigInput } from "../../../config/schema.ts";
import type { PolicyRule as RbacRule } from "../../../ruleset/rights.ts";

export interface Plan {
  policies: Assessment[];
  /** For the chart. Its `config` is a Config. */
  values: { config: ConfigInput; rights: Partial<Rights>; networkPolicy?: { enabled: true } };
  /** Absent without a cluster. */
  comparison?: Comparison;
  /** What needs a person, beyond the policies' own problems and the differences. */
  problems: string[];
  notes: string[];
}

export interface Assessment {
  kind: string;
  name: string;
  namespace?: string;
  /** As `FILE:LINE`. */
  file?: string;
  runs: boolean;
  errors: { field: string; message: string }[];
  rights: Rights;
  outage: Outage;
  problems: string[];
  notes: string[];
}

/** As in the chart: for the replicas, for the controller's audits, and for what it generates, changes or deletes. */
export type Rights = Record<"lookups" | "audits" | "generation", RbacRule[]>;

export interface Outage {
  /** Which of the writes that it matches go through with every replica down, if it is the only policy. */
  survive: "all" | "compliant" | "left-out" | "none";
  reasons: string[];
  /** The other policies that need a replica for compliant writes of the same resources. */
  heldUpBy: string[];
}

export type Verdict = "pass" | "fail" | "error" | "skip" | "none";

export interface Comparison {
  compared: number;
  /** Kyverno's results that no audit repeats, such as a mutator's, or one for an object that is gone. */
  notCompared: number;
  differences: Difference[];
}

export interface Difference {
  policy: string;
  rule?: string;
  object: string;
  kyverno: Verdict;
  gatehouse: Verdict;
  message?: string;
}

export function needsPerson({ policies, problems, comparison }: Plan): number {
  const ofPolicies = policies.filter((one) => !one.runs || one.problems.length > 0);
  return ofPolicies.length + problems.length + (comparison?.differences.length ?? 0);
}
