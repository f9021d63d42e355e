import type { Deadline } from "../engine/deadline.ts";
import { withOtherEntries } from "../engine/engine.ts";
import { respond } from "../engine/response.ts";
import { warningRoom } from "../engine/warnings.ts";
import { asksEvidenceOf, formatEvidence, nonceOf } from "../entries/evidence.ts";
import type { AdmissionPath } from "../entries/layout.ts";
import { answerAs } from "../entries/reinvocation.ts";
import { isWildcard } from "../entries/wildcard.ts";
import { MalformedReview, subjectOf, type AdmissionRequest, type AdmissionResponse } from "../kube/admission-review.ts";
import type { CurrentRuleSet } from "../ruleset/current.ts";
import type { LoadedRuleSet } from "../ruleset/load.ts";
import { route, rulesInNamespace } from "../ruleset/route.ts";
import { selfTest } from "../ruleset/self-test.ts";
import type { RuleSource } from "../ruleset/source.ts";
import type { Logger } from "../support/log.ts";
import { printable, truncate } from "../support/text.ts";
import type { ClusterState } from "./cluster-state.ts";
import { createDecider, type Received } from "./decider.ts";
import { logDecision } from "./log-decision.ts";
import type { Metrics } from "./metrics.ts";
import { decideForOutsider } from "./outsider.ts";
import { enforces } from "./readiness.ts";

export interface ReviewerOptions {
  replica: string;
  current: CurrentRuleSet<LoadedRuleSet>;
  state: ClusterState;
  sources: readonly RuleSource[];
  metrics: Metrics;
  log: Logger;
}

/** Answers a request on an advertised path, or throws a HandOff. */
export type Reviewer = (path: string, received: Received, isApiServer: boolean) => Promise<AdmissionResponse>;

export function createReviewer({ replica, current, state, sources, metrics, log }: ReviewerOptions): Reviewer {
  const decide = createDecider(state, metrics.timed);

  /** A rule that does not enforce cannot take the evidence from those that do. It is advertised as degraded. */
  async function evidence(
    { rules }: AdmissionPath,
    path: string,
    nonce: string,
    deadline: Deadline,
  ): Promise<string[]> {
    const { fixtures, hash } = current.value;
    const proving = (rules.some(enforces) ? rules.filter(enforces) : rules).filter(({ probe }) => !probe.isPlaceholder);
    const problems = await selfTest(proving, fixtures, deadline);
    return problems.length > 0 ? problems.map(printable) : [formatEvidence({ nonce, path, replica, ruleSet: hash })];
  }

  /** It is neither counted nor logged, since it is no write. A probe gets its evidence and no verdict. */
  async function answerOutsider(path: AdmissionPath, url: string, received: Received): Promise<AdmissionResponse> {
    const { request, deadline } = received;
    const nonce = nonceOf(request);
    if (nonce) return { uid: request.uid, allowed: true, warnings: await evidence(path, url, nonce, deadline) };
    const decision = await decideForOutsider(path, received, current);
    const room = warningRoom({ phase: path.entry.phase, isProbe: false, isOnlyEntry: true });
    return respond(request.uid, path.role ? answerAs(path.role, decision) : decision, room);
  }

  return async (url, received, isApiServer) => {
    const { request, deadline } = received;
    const path = route(current.value, url, request);
    if (!path) return admitUnknownPath(url, request);
    checkShape(path, request);
    if (!isApiServer) return answerOutsider(path, url, received);

    const startedAt = performance.now();
    const nonce = nonceOf(request);
    // Evidence rests on fixtures alone, so it neither waits for nor depends on what a rule asks of the world.
    const wantsEvidence = nonce !== undefined && asksEvidenceOf(request, url);
    const proof = wantsEvidence ? evidence(path, url, nonce, deadline) : undefined;
    const { decision: found, review } = await decide(path, received);
    const decision = path.role ? answerAs(path.role, found) : found;
    const whole = path.otherRules.length > 0 ? await withOtherEntries(decision, path.otherRules, review) : decision;
    const isOnlyEntry = path.otherRules.length === 0;
    const room = warningRoom({ phase: path.entry.phase, isProbe: nonce !== undefined, isOnlyEntry });
    const response = respond(request.uid, whole, room);

    if (nonce === undefined) {
      metrics.reviewed(path.entry.path, decision, performance.now() - startedAt);
      logDecision(log, url, request, decision);
      for (const { outbox } of sources) outbox?.hear(request, rulesInNamespace(path.rules, request), response.allowed);
    }
    // First, because the API server cuts warnings from the end.
    if (proof) response.warnings = [...(await proof), ...(response.warnings ?? [])];
    return response;
  };
}

/** The rules would find nothing wrong with another kind, or skip a CONNECT. A subresource may have either. */
function checkShape({ entry: { probe } }: AdmissionPath, request: AdmissionRequest): void {
  if (probe.subresource || isWildcard(probe)) return;
  if (request.operation === "CONNECT") throw new MalformedReview("only a subresource can have the operation CONNECT");
  if (subjectOf(request).kind === probe.resource.kind) return;
  throw new MalformedReview(`the object's kind must be ${probe.resource.kind} on this path`);
}

/** During a rollout that removes a path, its entry stays until no ready replica has it. A 404 would fail the write. */
function admitUnknownPath(path: string, { uid }: AdmissionRequest): AdmissionResponse {
  const warning = `no rule checked this request: this replica has no path ${truncate(path, 150)}`;
  return { uid, allowed: true, warnings: [printable(warning)] };
}
