// From a prepared policy to the rules that a replica serves, and what it says of them.
import { installationOf } from "../../../config/installation.ts";
import type { Config } from "../../../config/schema.ts";
import type { ActiveRule, Traits } from "../../../engine/active-rule.ts";
import type { Remark } from "../../../entries/entry.ts";
import { isWildcard } from "../../../entries/wildcard.ts";
import type { Discovery } from "../../../kube/discovery.ts";
import { kinds } from "../../../kube/kinds.ts";
import type { Lookup } from "../../../rules/lookups.ts";
import type { RuleSourceContext } from "../../../ruleset/source.ts";
import { printable, truncate } from "../../../support/text.ts";
import { carryingRules } from "../../generation/requests/outbox.ts";
import { activatePolicy } from "../activate.ts";
import { describeError } from "../field-errors.ts";
import { isKubernetesOwn } from "../kinds.ts";
import type { Policy, PolicyRule } from "../policy.ts";
import { activateWithSkips } from "../skips/activate.ts";
import { isOnPolicies, spelledOut } from "./matches.ts";
import { type Prepared } from "./prepare.ts";
import { Confinement } from "./tenants/confine.ts";
import { clusterWorlds, findKind, type Context } from "./world.ts";

export class Activator {
  readonly confinement: Confinement;
  readonly #worldOf: ReturnType<typeof clusterWorlds>;
  readonly #api: Discovery;
  readonly #config: Config;

  constructor({ client, config, isLocal }: RuleSourceContext, api: Discovery) {
    this.confinement = new Confinement(client, api);
    this.#worldOf = clusterWorlds(client, api, config, !isLocal);
    this.#api = api;
    // Under that mode, no override may make a policy enforce.
    this.#config = config.policies.mode === "audit" ? { ...config, rules: {}, overrides: [] } : config;
  }

  rulesOf(written: Policy, cached: readonly Lookup[]): ActiveRule[] {
    const carrying = this.#config.policies.mode === "audit" ? [] : carryingRules(written);
    const policy = { ...written, rules: [...written.rules, ...carrying] };
    const { namespace } = policy;
    const rules = namespace ? this.#ofTenant(policy, namespace) : this.#ofCluster(policy, cached);
    // A finalizer must not keep a policy from going.
    return rules.map((rule) => (isOnPolicies(rule) ? { ...rule, housekeeping: "finalizing" } : rule));
  }

  #ofTenant(policy: Policy, namespace: string): ActiveRule[] {
    // In that mode a policy whose author lacks a right is stored all the same.
    const mayRead = policy.errors.length === 0 && this.#config.policies.mode !== "audit";
    const readable = mayRead ? policy.reads.lookups.flatMap((lookup) => findKind(this.#api, lookup) ?? []) : [];
    const worldOf = (context: Context) => this.confinement.world(namespace, readable, context);
    const rules = activatePolicy(policy, this.#config, { worldOf, lookups: namespacesFor(policy) });
    return rules.map((rule) => this.confinement.rule(rule, namespace));
  }

  #ofCluster(policy: Policy, cached: readonly Lookup[]): ActiveRule[] {
    const worldOf = (context: Context) => this.#worldOf(cached, context);
    const around = { worldOf, lookups: [...cached, ...namespacesFor(policy)] };
    const activate = (rules: PolicyRule[], traits: Partial<Traits> = {}) =>
      activateWithSkips({ ...policy, rules }, this.#config, around, traits);
    const inAudits = { onlyInAudits: true } as const;

    const byName = activate(
      policy.rules.map((rule) => ({ ...rule, match: rule.match.filter((match) => !isWildcard(match)) })),
      isKubernetesOwn(policy) ? inAudits : {},
    );
    const wildcards = policy.rules.map((rule) => ({ ...rule, match: rule.match.filter(isWildcard) }));
    // An audit lists each kind by its name.
    const listed = wildcards
      .filter(({ audit, match }) => audit && match.length > 0)
      .map((rule) => ({ ...rule, match: spelledOut(rule.match, this.#api, ({ verbs }) => verbs.includes("list")) }));
    const byWildcard = isKubernetesOwn(policy) ? [] : activate(wildcards.map((rule) => ({ ...rule, audit: false })));
    return [...byName, ...byWildcard, ...activate(listed, inAudits)];
  }
}

const namespacesFor = ({ reads }: Policy) => (reads.uses.namespace ? [kinds.Namespace] : []);

export const fault = (reason: string, message: string): Remark => ({
  isFault: true,
  reason,
  message: printable(truncate(message, 1000)),
});

export function remarkOn(
  { errors, notes, rules, background }: Prepared,
  missing: string[],
  config: Config,
): Remark | undefined {
  if (errors.length > 0) return fault("Invalid", errors.map(describeError).join(" "));
  if (missing.length > 0) {
    const { namespace, webhook } = installationOf(config.installation);
    return fault("MissingRight", `Add to a role of the service account ${namespace}/${webhook}: ${missing.join(", ")}`);
  }
  if ([...rules, ...background].every(({ match }) => match.length === 0)) {
    return fault("NothingToMatch", ["It matches no write that a policy can judge.", ...notes].join(" "));
  }
  return notes.length > 0 ? { ...fault("InForce", notes.join(" ")), isFault: false } : undefined;
}
