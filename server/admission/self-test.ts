import { configSchema } from "../config/schema.ts";
import type { Deadline } from "./deadline.ts";
import { probeOf } from "./describe.ts";
import { decide } from "./engine.ts";
import { probeRequest } from "./evidence.ts";
import type { ActiveRule } from "./rule-set.ts";
import { fixtureState } from "./state.ts";

/** Probes see the default Config, since the real one may well allow them. */
let defaults: ActiveRule["config"] | undefined;

/** Runs each rule on its own probe and fixture state. Returns what went wrong; nothing if each rule did its job. */
export async function selfTest(rules: readonly ActiveRule[], deadline: Deadline): Promise<string[]> {
  const config = (defaults ??= configSchema.parse({}));
  const problems = [];
  for (const active of rules) {
    const { options = active.options, state = [], user } = active.probe;
    const request = { ...probeRequest(probeOf(active, config)), ...(user && { userInfo: user }) };
    const { findings, failures, patch } = await decide([{ ...active, mode: "enforce", options, config }], {
      request,
      state: fixtureState(state),
      deadline,
    });
    const name = `rule "${active.rule.name}"`;
    if (failures[0]) problems.push(`${name} failed on its probe: ${failures[0].reason}`);
    else if (findings.length + patch.length === 0) problems.push(`${name} neither flagged nor changed its probe`);
  }
  return problems;
}
