import type { Violation } from "../rules/rule.ts";

/** The violations that an update brings in: more of one than the stored object had, or one in a new place. */
export function introduced(now: readonly Violation[], before: readonly Violation[]): Violation[] {
  const known = new Map<string, { count: number; scopes: Set<string> }>();
  for (const violation of before) {
    const old = known.get(identityOf(violation)) ?? { count: 0, scopes: new Set() };
    old.count++;
    for (const scope of violation.scopes ?? []) old.scopes.add(scope);
    known.set(identityOf(violation), old);
  }

  function isOld(violation: Violation): boolean {
    const old = known.get(identityOf(violation));
    if (!old) return false;
    // One that says where it takes effect does no more harm for being repeated there.
    return violation.scopes ? violation.scopes.every((scope) => old.scopes.has(scope)) : old.count-- > 0;
  }

  // Those that have not moved are excused first, so that a refusal points at the one that was added.
  const placeOf = (violation: Violation) => identityOf(violation) + violation.field;
  const places = new Set(before.map(placeOf));
  const hasMoved = (violation: Violation) => !places.has(placeOf(violation));
  return [...now.filter((one) => !hasMoved(one)), ...now.filter(hasMoved)].filter((violation) => !isOld(violation));
}

/** What a violation is, whatever its position in a list. */
function identityOf({ code, field, value }: Violation): string {
  return JSON.stringify([code, field.replace(/\[\d+\]/g, "[]"), value]);
}

const warned = new Set<string>();

/** Says once that a rule's verdict turns on the user, which the ratchet does not allow for. */
export function warnOfUser(rule: string): void {
  if (warned.has(rule)) return;
  warned.add(rule);
  process.emitWarning(
    `rule "${rule}" reads the user, but does not set ratchet. The ratchet lets anyone update an object that the rule ` +
      "would already refuse them. Set ratchet: false to judge every update afresh, or ratchet: true to keep this.",
    "GatehouseWarning",
  );
}
