import type { V1LabelSelector, V1LabelSelectorRequirement } from "@kubernetes/client-node";
import { fieldOf } from "../support/json.ts";

export type Labels = Record<string, string>;

export function selects(selector: V1LabelSelector = {}, labels: Labels = {}): boolean {
  const { matchLabels = {}, matchExpressions = [] } = selector;
  return (
    Object.entries(matchLabels).every(([key, value]) => fieldOf(labels, key) === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const value = fieldOf(labels, key);
      if (operator === "Exists") return value !== undefined;
      if (operator === "DoesNotExist") return value === undefined;
      return (value !== undefined && values.includes(value)) === (operator === "In");
    })
  );
}

/** The labels that a selector asks for. */
export function labelsFor({ matchLabels, matchExpressions = [] }: V1LabelSelector = {}): Labels {
  const demands = (wanted: string) => matchExpressions.filter(({ operator }) => operator === wanted);
  return {
    ...Object.fromEntries(demands("Exists").map(({ key }) => [key, "true"])),
    ...Object.fromEntries(demands("In").map(({ key, values = [] }) => [key, values[0] ?? ""])),
    ...matchLabels,
  };
}

/** Its `matchLabels` and `matchExpressions`, as one list. */
export function requirementsOf<T extends V1LabelSelectorRequirement>({
  matchLabels = {},
  matchExpressions = [],
}: { matchLabels?: Labels; matchExpressions?: T[] } = {}) {
  const labels = Object.entries(matchLabels).map(([key, value]) => ({ key, operator: "In" as const, values: [value] }));
  return [...labels, ...matchExpressions];
}
