// A namespaceSelector is replaced whole, so what a platform added to it (as AKS does) has to be written back with ours.
import type { V1LabelSelector, V1LabelSelectorRequirement } from "@kubernetes/client-node";
import type { Entry } from "../../entries/entry.ts";
import { digestOf } from "../../entries/paths.ts";
import type { Configuration, Webhook } from "../../probe/configurations.ts";

/** Digests of the expressions that came from rules. Nothing else tells one that a rule has dropped from a platform's. */
export const EXPRESSIONS_ANNOTATION = "gatehouse.dev/own-expressions";

export function recordedExpressions({ metadata }: Configuration): string[] {
  return metadata?.annotations?.[EXPRESSIONS_ANNOTATION]?.split(",") ?? [];
}

/** The annotation's value once the configuration holds `webhooks`, of which `entries` are the source of some. */
export function expressionRecord(recorded: string[], entries: Entry[], webhooks: Webhook[]): string | undefined {
  const ours = new Set([...recorded, ...entries.flatMap(({ webhook }) => digestsOf(webhook.namespaceSelector))]);
  const present = new Set(webhooks.flatMap(({ namespaceSelector }) => digestsOf(namespaceSelector)));
  const record = [...present].filter((digest) => ours.has(digest));
  return record.toSorted().join(",") || undefined;
}

export function keepingAdditions(ours: V1LabelSelector, live: V1LabelSelector = {}, recorded: string[]) {
  const { matchExpressions: wanted = [] } = ours;
  const { matchExpressions: present = [] } = live;
  const [wantedDigests, presentDigests] = [digestsOf(ours), digestsOf(live)];
  // Where one of ours is missing, another with its key is an edit of it, or was written before there was a record.
  const missing = wanted.filter((expression) => !presentDigests.includes(digestOfExpression(expression)));
  const others = present.filter((expression) => !wantedDigests.includes(digestOfExpression(expression)));
  const additions = others.filter(
    (expression) =>
      !recorded.includes(digestOfExpression(expression)) && !missing.some(({ key }) => key === expression.key),
  );
  if (missing.length === 0 && additions.length === others.length) return live;
  return { matchLabels: live.matchLabels, matchExpressions: [...wanted, ...additions] };
}

function digestsOf({ matchExpressions = [] }: V1LabelSelector = {}): string[] {
  return matchExpressions.map(digestOfExpression);
}

function digestOfExpression({ key, operator, values = [] }: V1LabelSelectorRequirement): string {
  return digestOf([key, operator, values]);
}
