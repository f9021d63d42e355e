import { timingSafeEqual } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { createAuditor, type Auditor } from "../audit/judge.ts";
import {
  AUDIT_PATH,
  auditToken,
  MOST_OBJECTS,
  type AuditAnswer,
  type AuditCall,
  type Judgement,
} from "../audit/protocol.ts";
import type { WatchedState } from "../feature.ts";
import type { RuleViolation } from "../rules/rule.ts";
import type { State } from "../rules/state.ts";
import type { CurrentRuleSet } from "../ruleset/current.ts";
import { fieldsOf, textOf } from "../support/json.ts";
import { HttpError } from "./transport/http-error.ts";
import type { Listener } from "./transport/listener.ts";

export interface AuditRouteOptions {
  current: CurrentRuleSet;
  state: State;
  /** The private key of the certificate in use, in PEM. */
  leafKey(): string | undefined;
  /** Why the replica is not ready; empty when it is. */
  unreadyReasons(): string[];
}

/** Judges the objects that the leader sends: one call at a time, and one object for each turn of the event loop. */
export function addAuditRoute(listener: Listener, options: AuditRouteOptions): void {
  let busy = false;

  listener.post(AUDIT_PATH, async (body) => {
    if (!isLeaders(body, options.leafKey())) throw new HttpError(401, "audits need the leader's token");
    if ((body.objects?.length ?? 0) > MOST_OBJECTS) throw new HttpError(400, `at most ${MOST_OBJECTS} objects`);
    const obstacle = busy ? "another audit call is running" : options.unreadyReasons()[0];
    if (obstacle) throw new HttpError(503, obstacle);
    const ruleSet = options.current.value;
    const auditor = createAuditor(ruleSet, options.state, { onlyOwnNamespace: true });
    busy = true;
    const answer = await answerAudit(auditor, body).finally(() => (busy = false));
    return { ruleSet: ruleSet.hash, ...answer } satisfies AuditAnswer;
  });
}

export async function answerAudit(auditor: Auditor, { kind, objects = [] }: AuditCall) {
  if (!kind) return { kinds: auditor.kinds, judgements: [] };
  const decisions = [];
  for (const object of objects) {
    decisions.push(auditor.judge(kind, object));
    await setImmediate();
  }
  const judgements = (await Promise.all(decisions)).map(({ violations, excused, failures, passed }): Judgement => ({
    findings: violations.map(findingOf),
    excused: excused.map((one) => ({ ...findingOf(one), exception: one.exception })),
    failures,
    passed,
  }));
  return { kinds: auditor.kinds, judgements, headings: auditor.headingsFor(kind) };
}

function findingOf({ rule, mode, code, field, message, remedy, properties }: RuleViolation) {
  return { rule, mode, code, field, message, remedy, properties };
}

/** Lets the leader ask what the features' states have for it. */
export function addLeaderRoutes(
  listener: Listener,
  features: readonly WatchedState[],
  leafKey: () => string | undefined,
) {
  for (const { path, answer } of features.flatMap(({ forLeader }) => forLeader ?? [])) {
    listener.post(path, async (body) => {
      if (!isLeaders(body, leafKey())) throw new HttpError(401, "this needs the leader's token");
      return answer();
    });
  }
}

export function isLeaders(body: unknown, leafKey: string | undefined): body is AuditCall {
  if (!leafKey) return false;
  const [given, wanted] = [Buffer.from(textOf(fieldsOf(body)["token"]) ?? ""), Buffer.from(auditToken(leafKey))];
  return given.length === wanted.length && timingSafeEqual(given, wanted);
}
