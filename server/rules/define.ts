import type { KubeObject, RawObject, Resource } from "../kube/object.ts";
import { checkRule } from "./matches.ts";
import type { Match, Rule, RuleOn } from "./rule.ts";

type ObjectOf<Item> = Item extends Resource<infer T> | { resource: Resource<infer T> } ? T : never;

/** Checks a rule, and gives it the one type that a list of rules can hold. */
export function defineRule<T extends KubeObject = RawObject, Options = unknown>(rule: RuleOn<T, Options>): Rule;
/** A rule on several kinds is given an object of any of them. */
export function defineRule<Item extends Resource<KubeObject> | Match<KubeObject, Options>, Options = unknown>(
  rule: RuleOn<NoInfer<ObjectOf<Item>>, Options, Item>,
): Rule;
export function defineRule(rule: object): Rule {
  // Here as well as at load, so that the error's stack has the rule's file and line.
  checkRule(rule as Rule);
  return rule as Rule;
}
