// A degraded rule may fail its probe, and its entry then gives no evidence. That is reported, and is no failure.
import type { Advertisement, Entry } from "../../entries/entry.ts";
import { deniedBy, type DryRun } from "../dry-run.ts";
import type { Outcome } from "../report.ts";

/** The first of the entry's rules that one of these replicas calls degraded. */
export function degradedRuleIn({ rules }: Entry, advertisements: readonly Advertisement[]): string | undefined {
  return advertisements.flatMap(({ degraded = [] }) => degraded).find(({ rule }) => rules.includes(rule))?.rule;
}

/** The degraded rule that explains a dry run with no evidence from the entry. `direct` is what the replicas showed. */
export function degradedRuleBehind(
  run: DryRun,
  entry: Entry,
  advertisements: readonly Advertisement[],
  direct: Outcome[],
): string | undefined {
  if (!run.error) {
    return direct.every(({ result }) => result === "proved") ? undefined : degradedRuleIn(entry, advertisements);
  }
  const mutating = advertisements.flatMap(({ entries }) => entries).filter(({ phase }) => phase === "mutate");
  const denier = [entry, ...mutating].find(({ name }) => deniedBy(name, run));
  return denier && degradedRuleIn(denier, advertisements);
}

export const noEvidenceWhileDegraded = (rule: string): string => `it gives no evidence while ${rule} is degraded`;
