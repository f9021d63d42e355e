// How the leader, which never loads users' modules, has a replica judge the objects that it lists.
import { createHmac } from "node:crypto";
import type { Heading } from "../engine/active-rule.ts";
import type { Failure } from "../engine/decision.ts";
import type { ExcusedViolation } from "../engine/exception.ts";
import type { RawObject, Resource } from "../kube/object.ts";
import type { RuleViolation } from "../rules/rule.ts";

export const AUDIT_PATH = "/audit";

/** The objects of one call are judged side by side, so this bounds their live lookups too. */
export const MOST_OBJECTS = 50;

/** It follows from the leaf's private key, so only those who may read that Secret can ask. */
export function auditToken(leafKey: string): string {
  return createHmac("sha256", leafKey).update("gatehouse audit").digest("hex");
}

export interface AuditCall {
  token: string;
  /** Without these two, the call only asks which kinds there are. */
  kind?: Resource;
  objects?: RawObject[];
}

export interface AuditAnswer {
  ruleSet: string;
  kinds: Resource[];
  /** One for each object. */
  judgements: Judgement[];
  /** By the name of a rule. A replica of an earlier release sends none, and no passes. */
  headings?: [string, Heading][];
}

/** It has no values, because Events and reports have other readers than the object has. */
export interface Judgement {
  findings: Omit<RuleViolation, "value">[];
  excused?: Omit<ExcusedViolation, "value">[];
  failures: Failure[];
  passed?: string[];
}
