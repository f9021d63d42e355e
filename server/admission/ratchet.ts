import type { Violation } from "./rule.ts";

/** The violations that an update brings in: those that the stored object did not have, or had somewhere else. */
export function introduced(now: readonly Violation[], before: readonly Violation[]): Violation[] {
  const known = new Map<string, Set<string>>();
  for (const violation of before) {
    const scopes = known.get(identityOf(violation)) ?? new Set();
    for (const scope of violation.scopes ?? []) scopes.add(scope);
    known.set(identityOf(violation), scopes);
  }
  return now.filter((violation) => {
    const scopes = known.get(identityOf(violation));
    return !scopes || violation.scopes?.some((scope) => !scopes.has(scope));
  });
}

/** What a violation is, whatever its position in a list. */
function identityOf({ code, field, value }: Violation): string {
  return JSON.stringify([code, field.replace(/\[\d+\]/g, "[]"), value]);
}
