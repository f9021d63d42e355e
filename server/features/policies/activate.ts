// Turns a compiled policy into the engine's rules.
import type { Config } from "../../config/schema.ts";
import type { ActiveRule, Review, Traits } from "../../engine/active-rule.ts";
import { Context as EngineContext } from "../../engine/context.ts";
import type { RawObject } from "../../kube/object.ts";
import { LEFT_OUT, type RuleContext, type RuleSettings, type Violation } from "../../rules/rule.ts";
import { activateCompiled, type CompiledRule } from "../../ruleset/revision.ts";
import { assignDifferences } from "./assign.ts";
import { onCustomWorkload } from "./custom-workloads.ts";
import type { Judgement, Policy, PolicyRule } from "./policy.ts";
import type { World } from "./world.ts";

type Context = RuleContext<RawObject, unknown>;

export interface Surroundings extends Pick<RuleSettings<unknown>, "lookups" | "liveLookups"> {
  /** The world of one call. */
  worldOf: (context: Context) => World;
}

export function activatePolicy(policy: Policy, config: Config, around: Surroundings, traits: Partial<Traits> = {}) {
  const workloads = policy.namespace ? [] : config.workloads;
  const rules = policy.rules.flatMap((rule) => [rule, ...workloads.flatMap((one) => onCustomWorkload(rule, one))]);
  return rules.flatMap((rule): ActiveRule[] => {
    const heading = Object.assign({}, policy.heading, { rule: rule.name || undefined });
    const own = { heading, reinvoked: rule.reinvoke, onlyInAudits: rule.onlyInAudits, namespaces: rule.namespaces };
    async function ownMatch(this: ActiveRule, review: Review) {
      const context = new EngineContext(this, { options: undefined, config }, review, undefined, () => {});
      try {
        return await rule.judge(review.request, around.worldOf(context));
      } catch {
        return undefined;
      }
    }
    const active = activateCompiled(engineRuleOf(policy, rule, around), config, Object.assign(own, traits));
    for (const one of active) one.ownMatch = ownMatch;
    return active;
  });
}

/** Such as `require-team:ValidatingPolicy`. No other rule's name has a colon, so none can shadow another. */
export function ruleNameOf({ name, kind, namespace }: Policy, rule: PolicyRule): string {
  return [name, kind, namespace, rule.name, rule.variant].filter(Boolean).join(":");
}

export function engineRuleOf(policy: Policy, rule: PolicyRule, { worldOf, ...lookups }: Surroundings): CompiledRule {
  const { mode, onError, match, audit } = rule;
  const settings = { name: ruleNameOf(policy, rule), mode, onError, match, ...lookups };

  const judge = (context: Context) => rule.judge(context.request, worldOf(context));

  /** Most rules wait for nothing, and a promise would cost more than their own work. */
  function validate(_: RawObject, context: Context): readonly Violation[] | Promise<readonly Violation[]> {
    const judgement = judge(context);
    return judgement instanceof Promise ? judgement.then(violationsOf) : violationsOf(judgement);
  }

  async function mutate(draft: RawObject, context: Context): Promise<void> {
    const judgement = await judge(context);
    if (judgement.result === "error") throw new Error(judgement.reason);
    if (judgement.result !== "pass" || !judgement.patched) return;
    assignDifferences(draft, context.request.object ?? {}, judgement.patched);
  }

  return rule.phase === "mutate" ? { mutate, ...settings } : { validate, audit, ratchet: false, ...settings };
}

function violationsOf(judgement: Judgement): readonly Violation[] {
  if (judgement.result === "error") throw new Error(judgement.reason);
  if (judgement.result !== "fail") return judgement.result === "pass" ? [] : LEFT_OUT;
  const { findings, properties } = judgement;
  return findings.map(({ code, message }) => ({ code, message, field: "", remedy: "", properties }));
}
