// A rule's `skipIf`, over all its overrides.
import { withBoundedLoops } from "../cel/bound-loops.ts";
import { allOf, anyOf, FALSE, not, withObjectAs } from "../cel/compose.ts";
import type { RuleDescription, Variant } from "../engine/active-rule.ts";
import { costPerItem } from "./budget.ts";
import { namespacesWhere } from "./namespaces.ts";

export interface Skip {
  /** CEL that is true only where the rule has nothing to say. */
  expression: string;
  costPerItem: number;
}

/** The different texts that the rule's variants have: first its own, and then its overrides' in order. */
export function skipIfsOf({ variants }: RuleDescription): string[] {
  if (variants.length === 1) return variants[0]?.skipIf === undefined ? [] : [variants[0].skipIf];
  const texts = [...variants.slice(-1), ...variants].map(({ mode, skipIf }) => mode !== "off" && skipIf);
  return [...new Set(texts)].filter((text) => typeof text === "string");
}

/** Each text must hold in the namespaces that it may apply to. Those beyond the first `most` count as false. */
export function skipOf(rule: RuleDescription, most: number): Skip {
  const kept = skipIfsOf(rule).slice(0, most);
  if (kept.length === 0) return { expression: FALSE, costPerItem: 0 };

  // Only a module's author can have forgotten that a list may be huge.
  const bounded = (text: string) => (rule.getsCopies ? withBoundedLoops(text) : text);
  // The comment puts the rule's name into the API server's errors.
  const named = (text: string) => (text === FALSE ? FALSE : `${bounded(text)} // ${rule.name}`);
  const cost = kept.reduce((sum, text) => sum + costPerItem(text), 0);
  if (rule.variants.length === 1) return { expression: named(kept.join()), costPerItem: cost };

  const isOn = ({ mode }: Variant) => mode !== "off";
  const isDropped = (variant: Variant) => isOn(variant) && !kept.includes(variant.skipIf ?? "");
  const outsideOf = (text: string) => not(namespacesWhere(rule, (one) => isOn(one) && one.skipIf === text));
  const expression = allOf(
    not(namespacesWhere(rule, isDropped)),
    ...kept.map((text) => anyOf(kept.length > 1 && outsideOf(text), named(text))),
  );
  return { expression, costPerItem: cost };
}

/** A template is judged as the mutators would leave its Pod, so it complies plainly only if they would leave it alone. */
export function skipOfPodMutator(mutator: RuleDescription, most: number): Skip {
  // The skipIf of a mutator that is not a Pod rule may read metadata that a template lacks.
  const skip = skipOf(mutator, mutator.templatePath ? most : 0);
  const enforcing = namespacesWhere(mutator, ({ mode }) => mode === "enforce");
  return { ...skip, expression: anyOf(not(enforcing), skip.expression) };
}

const OTHER_CONTAINERS = ["initContainers", "ephemeralContainers"];
const MOST_IN_A_LIST = 32;

const sizeOf = (list: string) => `(has(object.spec.${list}) ? size(object.spec.${list}) : 0)`;

/** CEL: whether the Pod at that path meets the expression, which can afford to walk that many containers or volumes. */
export function podMeets(templatePath: readonly string[], expression: string, mostItems: number): string {
  const isSmall = [
    // A mutator is sent null for a Pod that has none.
    "object.?spec.?containers.orValue(null) != null",
    `size(object.spec.containers) <= ${MOST_IN_A_LIST}`,
    ...OTHER_CONTAINERS.map((list) => `${sizeOf(list)} <= ${MOST_IN_A_LIST}`),
  ];
  if (mostItems < 3 * MOST_IN_A_LIST) {
    const containers = ["containers", ...OTHER_CONTAINERS].map(sizeOf).join(" + ");
    isSmall.push(`${containers} <= ${mostItems}`, `${sizeOf("volumes")} <= ${mostItems}`);
  }
  const meets = allOf(...isSmall, expression);
  if (templatePath.length === 0) return meets;
  const path = `object.${templatePath.join(".")}`;
  return allOf(`${path.replaceAll(".", ".?")}.hasValue()`, withObjectAs(path, meets));
}
