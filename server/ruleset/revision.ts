// Rules that a feature makes from an object of the cluster, while a replica serves.
import type { Config } from "../config/schema.ts";
import type { ActiveRule, Traits } from "../engine/active-rule.ts";
import { apiVersionOf, type RawObject } from "../kube/object.ts";
import type { Match, Mutator, Rule, RuleSettings, Validator } from "../rules/rule.ts";
import { activate } from "./activate.ts";
import { LIBRARY } from "./traits.ts";

const COMPILED: Traits = { ...LIBRARY, conditions: "replica", once: true, housekeeping: "none" };

/** Unlike a module's rule it may match by wildcard, and it has no probe: the sentinel proves its entries. */
export type CompiledRule = RuleSettings<unknown> & { match: readonly Match[] } & (
    | Validator<RawObject, unknown>
    | Mutator<RawObject, unknown>
  );

export function activateCompiled(rule: CompiledRule, config: Config, traits: Partial<Traits> = {}): ActiveRule[] {
  const probe = rule.match.map(({ resource, subresource }) => {
    return { object: { apiVersion: apiVersionOf(resource), kind: resource.kind }, subresource, isPlaceholder: true };
  });
  return activate(Object.assign({}, rule, { probe }) as Rule, config, { ...COMPILED, ...traits });
}
