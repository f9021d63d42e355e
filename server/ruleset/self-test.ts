import type { Config } from "../config/schema.ts";
import type { ActiveRule, Review } from "../engine/active-rule.ts";
import type { Deadline } from "../engine/deadline.ts";
import { probeRequest } from "../entries/evidence.ts";
import { probeOf } from "../entries/webhook-settings.ts";
import type { RawObject } from "../kube/object.ts";
import type { State } from "../rules/state.ts";

/** What a rule gets in place of the real Config and cluster, which may well allow its probe. */
export interface Fixtures {
  config: Config;
  stateOf(objects: readonly RawObject[]): State;
}

/** Runs each rule on its own probe and fixture state. Returns what went wrong; nothing if each rule did its job. */
export async function selfTest(
  rules: readonly ActiveRule[],
  fixtures: Fixtures,
  deadline: Deadline,
  checks: Pick<Review, "checkSkipIf"> = {},
): Promise<string[]> {
  const problems = await Promise.all(rules.map((rule) => problemWith(rule, fixtures, { deadline, ...checks })));
  return problems.filter((problem) => problem !== undefined);
}

async function problemWith(rule: ActiveRule, fixtures: Fixtures, review: Pick<Review, "deadline" | "checkSkipIf">) {
  const { config } = fixtures;
  const { state = [], user, pod } = rule.probe;
  const probe = probeOf({ ...rule, probe: { ...rule.probe, object: pod ?? rule.probe.object } }, config);
  const request = { ...probeRequest(probe), ...(user && { userInfo: user }) };
  const { violations, change, failure } = await rule.run({
    review: { ...review, request, state: fixtures.stateOf(state) },
    object: probe.object,
    oldObject: request.oldObject ?? undefined,
    variant: rule.variants.length - 1,
    probeConfig: config,
  });
  if (failure) return `rule "${rule.name}" failed on its probe: ${failure.reason}`;
  return violations?.length || change ? undefined : `rule "${rule.name}" neither flagged nor changed its probe`;
}
