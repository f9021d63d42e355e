import type { Deadline } from "../engine/deadline.ts";
import { withSiblings } from "../engine/engine.ts";
import { respond } from "../engine/response.ts";
import { asksEvidenceOf, formatEvidence, nonceOf } from "../entries/evidence.ts";
import { MalformedReview, subjectOf, type AdmissionRequest, type AdmissionResponse } from "../kube/admission-review.ts";
import type { LoadedRuleSet } from "../ruleset/load.ts";
import { pathAt, type AdmissionPath } from "../ruleset/rule-set.ts";
import { selfTest } from "../ruleset/self-test.ts";
import type { Logger } from "../support/log.ts";
import { printable, truncate } from "../support/text.ts";
import type { ClusterState } from "./cluster-state.ts";
import { createDecider, type Received } from "./decider.ts";
import { logDecision } from "./log-decision.ts";
import type { Metrics } from "./metrics.ts";
import { enforces } from "./readiness.ts";

export interface ReviewerOptions {
  replica: string;
  ruleSet: LoadedRuleSet;
  state: ClusterState;
  metrics: Metrics;
  log: Logger;
}

/** Answers a request on a URL path, or throws a HandOff. */
export type Reviewer = (path: string, received: Received) => Promise<AdmissionResponse>;

export function createReviewer({ replica, ruleSet, state, metrics, log }: ReviewerOptions): Reviewer {
  const decide = createDecider(state, metrics.timed);

  /** A rule that does not enforce cannot take the evidence from those that do. It is advertised as degraded. */
  async function evidence({ entry, rules }: AdmissionPath, nonce: string, deadline: Deadline): Promise<string[]> {
    const problems = await selfTest(rules.some(enforces) ? rules.filter(enforces) : rules, ruleSet.fixtures, deadline);
    if (problems.length > 0) return problems.map(printable);
    return [formatEvidence({ nonce, path: entry.path, replica, ruleSet: ruleSet.hash })];
  }

  return async (url, received) => {
    const { request, deadline } = received;
    const path = pathAt(ruleSet, url);
    if (!path) return admitUnknownPath(url, request);
    checkShape(path, request);

    const startedAt = performance.now();
    const nonce = nonceOf(request);
    // Evidence rests on fixtures alone, so it neither waits for nor depends on what a rule asks of the world.
    const wantsEvidence = nonce !== undefined && !path.isStandIn && asksEvidenceOf(request, url);
    const proof = wantsEvidence ? evidence(path, nonce, deadline) : undefined;
    const { decision, review } = await decide(path, received);
    const whole = path.siblings.length > 0 ? await withSiblings(decision, path.siblings, review) : decision;
    const response = respond(request.uid, whole);

    if (nonce === undefined) {
      metrics.reviewed(path.entry.path, decision, performance.now() - startedAt);
      logDecision(log, url, request, decision);
    }
    // First, because the API server cuts warnings from the end.
    if (proof) response.warnings = [...(await proof), ...(response.warnings ?? [])];
    return response;
  };
}

/** The rules would find nothing wrong with another kind, or skip a CONNECT. A subresource may have either. */
function checkShape({ entry: { probe } }: AdmissionPath, request: AdmissionRequest): void {
  if (probe.subresource) return;
  if (request.operation === "CONNECT") throw new MalformedReview("only a subresource can have the operation CONNECT");
  if (subjectOf(request).kind === probe.resource.kind) return;
  throw new MalformedReview(`the object's kind must be ${probe.resource.kind} on this path`);
}

/** During a rollout that removes a path, its entry stays until no ready replica has it. A 404 would fail the write. */
function admitUnknownPath(path: string, { uid }: AdmissionRequest): AdmissionResponse {
  const warning = `no rule checked this request: this replica has no path ${truncate(path, 150)}`;
  return { uid, allowed: true, warnings: [printable(warning)] };
}
