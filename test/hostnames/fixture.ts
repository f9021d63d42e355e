import type { ConfigInput } from "../../server/config/schema.ts";
import { Deadline } from "../../server/engine/deadline.ts";
import { decide } from "../../server/engine/engine.ts";
import type { ClaimState } from "../../server/features/hostnames/model/domain.ts";
import { HOSTNAME_RULES } from "../../server/features/hostnames/rules/index.ts";
import { fromFixtures } from "../../server/features/hostnames/sources.ts";
import { isKind, type RawObject } from "../../server/kube/object.ts";
import { stateOf } from "../../server/rules/state.ts";
import { buildRuleSet } from "../../server/ruleset/rule-set.ts";
import { configSchema } from "../config.ts";
import { strictHostnames } from "./strict.ts";

/** A Domain and its claim, which is Granted unless given. A Releasing claim has lost its Domain. */
export interface Holding {
  name: string;
  namespace: string;
  state?: ClaimState;
  sharedWith?: string[];
  delegateTo?: string[];
}

/** One write, and all that one rule says of it. With nothing expected, it is admitted as it is. */
export interface Fixture {
  name: string;
  object: RawObject;
  /** Makes it an update. */
  old?: RawObject;
  config?: ConfigInput;
  held?: Holding[];
  /** Other objects in the cluster. */
  stored?: RawObject[];
  /** The lines of the refusal, or of "could not decide". */
  refused?: string[];
  warnings?: string[];
  /** The spec after a mutator. */
  spec?: unknown;
  /** The standard schemas refuse or prune it, so only a mutator, a stand-in or a file shows it to the rule. */
  offSchema?: true;
}

/** The admission path that a fixture takes when only that rule is on, and enforced. */
export function pathFor(rule: string, { object, config = {} }: Pick<Fixture, "object" | "config">) {
  const only = HOSTNAME_RULES.filter(({ name }) => name === rule).map((one) => ({ ...one, mode: "enforce" as const }));
  const { paths } = buildRuleSet(only, configSchema.parse(strictHostnames(config)));
  return [...paths.values()].find(({ rules }) => isKind(object, rules[0].resource) && !rules[0].subresource);
}

export function requestFor({ object, old }: Pick<Fixture, "object" | "old">) {
  const operation = old ? "UPDATE" : "CREATE";
  // By way of JSON, which drops undefined fields as the wire does.
  const request = { uid: "1", operation, namespace: object.metadata.namespace, object, oldObject: old };
  return JSON.parse(JSON.stringify(request));
}

export function decideOn(rule: string, fixture: Omit<Fixture, "name">, request = requestFor(fixture)) {
  const rules = pathFor(rule, fixture)?.rules ?? [];
  return decide(rules, {
    request,
    state: stateOf(fixture.stored ?? [], [holding(fixture.held ?? [])]),
    deadline: new Deadline(5000),
  });
}

function holding(held: Holding[]) {
  const domains = held
    .filter(({ state }) => state !== "Releasing")
    .map(({ name, namespace, sharedWith, delegateTo }) => ({
      apiVersion: "gatehouse.dev/v1alpha1",
      kind: "Domain",
      metadata: { name: name.split(".")[0], namespace },
      spec: { domainName: name, sharedWith, delegateTo },
    }));
  const state = fromFixtures(domains);
  for (const claim of held) state.claims.set({ state: "Granted", sharedWith: [], delegateTo: [], ...claim });
  return state;
}
