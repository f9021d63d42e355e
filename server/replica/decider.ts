import type { Review } from "../engine/active-rule.ts";
import { verdictOf, type Decision, type Failure } from "../engine/decision.ts";
import { decide } from "../engine/engine.ts";
import { describeFailure } from "../engine/response.ts";
import { nonceOf } from "../entries/evidence.ts";
import type { AdmissionPath } from "../entries/layout.ts";
import { rulesInNamespace } from "../ruleset/route.ts";
import { messageOf } from "../support/errors.ts";
import { SECOND } from "../support/time.ts";
import type { ClusterState } from "./cluster-state.ts";
import { HandOff, HandOffCount } from "./transport/hand-off.ts";

/** The API server sends a call again ten times. After that only an answer can tell the user what went wrong. */
const MOST_HAND_OFFS = 10;

/** A read that took longer to fail would run into the call's timeout on a second replica. */
const QUICK_FAILURE = SECOND;

export type Received = Pick<Review, "request" | "deadline" | "bytes">;

/** Decides a review on state that can be trusted, or throws a HandOff if another replica may do better. */
export type Decider = (path: AdmissionPath, received: Received) => Promise<{ decision: Decision; review: Review }>;

export function createDecider(cluster: ClusterState, timed: Review["timed"]): Decider {
  const handOffs = new HandOffCount();

  /** A replica that reaches the API server passes a review on only once, since the others probably fail alike. */
  async function handOffIfUseful(failure: Failure, uid: string, took: number): Promise<void> {
    const most = (await cluster.freshness.isReachable()) ? Number(took < QUICK_FAILURE) : MOST_HAND_OFFS;
    if (!handOffs.take(uid, most)) return;
    throw new HandOff(cluster.isFresh() ? "api-server" : "stale", describeFailure(failure));
  }

  return async ({ rules, isOutdated }, { request, deadline, bytes }) => {
    const startedAt = performance.now();
    // A probe may come straight from the controller or the gate, so it shows nothing about the API server.
    const isProbe = nonceOf(request) !== undefined;
    const { state, cachedFeatures } =
      isProbe || cluster.isFresh()
        ? { state: cluster.stateFor(request), cachedFeatures: cluster.features }
        : await cluster.catchUpFor(rules, request, deadline);
    const review = { request, bytes, state, deadline, checkConditions: isOutdated, confirmMisses: !isProbe, timed };
    const reached = rulesInNamespace(rules, request);
    let decision = await decide(reached, review);

    // A cache miss is not absence: a feature may have a refusal decided again, once its state has caught up.
    if (decision.violations.length > 0) {
      try {
        const waits = cachedFeatures.map((feature) => feature.beforeRefusal(decision.violations, request, deadline));
        if ((await Promise.all(waits)).includes(true)) decision = await decide(reached, review);
      } catch (error) {
        decision = unconfirmed(decision, (rule) => cluster.hasFeatureState(rule), messageOf(error));
      }
    }

    const unread = decision.failures.find(({ mode, handOff }) => mode === "enforce" && handOff);
    if (unread && !isProbe && verdictOf(decision) === "undecided") {
      await handOffIfUseful(unread, request.uid, performance.now() - startedAt);
    }
    return { decision, review };
  };
}

/** The decision, with a failure in place of those violations that a lagging cache may have caused. */
function unconfirmed(decision: Decision, isDoubtful: (rule: string) => boolean, reason: string): Decision {
  const doubtful = decision.violations.filter(({ rule }) => isDoubtful(rule));
  const failures = new Map(doubtful.map(({ rule, mode }) => [rule, { rule, mode, reason, handOff: true as const }]));
  return {
    ...decision,
    violations: decision.violations.filter(({ rule }) => !isDoubtful(rule)),
    failures: [...decision.failures, ...failures.values()],
  };
}
