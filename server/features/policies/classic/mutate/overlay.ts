// Turns a `patchStrategicMerge` with anchors into a plain patch for one object.
import { fail } from "../../../../cel/errors.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import { fieldOf, fieldsOf, type Fields } from "../../../../support/json.ts";
import { CHARACTER_COST } from "../jmespath/values.ts";
import { isCondition, parseKey, type Anchor } from "../patterns/anchors.ts";
import { compilePattern } from "../patterns/match.ts";
import { parsePattern } from "../patterns/tree.ts";
import { draftOf, hasAnchor, plainOf, withoutConditions, type Draft, type DraftMap } from "./draft.ts";

/** The kind of condition that the object does not meet, if there is one. */
type Unmet = "conditional" | "global" | undefined;

/** Empty, if the object does not meet the conditions. */
export function patchFor(object: unknown, overlay: Fields, meter: Meter): Fields {
  const draft = draftOf(overlay, meter) as DraftMap;
  if (new Fitting(meter).fit(draft, object)) return {};
  withoutConditions(draft);
  return plainOf(draft) as Fields;
}

/** A scalar in a condition is compared as text, so `true` matches "true". */
const asOperand = (value: unknown) => (typeof value === "object" && value !== null ? value : String(value));

class Fitting {
  readonly #meter: Meter;

  constructor(meter: Meter) {
    this.#meter = meter;
  }

  /** Settles the draft's `+()` anchors for this value, and adds an item for each one that a list's conditions pick. */
  fit(draft: Draft, value: unknown): Unmet {
    if (Array.isArray(draft)) return draft[0] instanceof Map ? this.#fitList(draft, value) : undefined;
    if (!(draft instanceof Map)) return undefined;
    for (const { length } of draft.keys()) this.#meter.charge(4 + length * CHARACTER_COST);
    settleAdditions(draft, value);
    if (!this.#meets("global", draft, value)) return "global";
    if (!this.#meets("conditional", draft, value)) return "conditional";
    for (const [key, field] of draft) {
      const unmet = isCondition(parseKey(key).anchor) ? undefined : this.fit(field, fieldOf(fieldsOf(value), key));
      if (unmet) return unmet;
    }
    return undefined;
  }

  #meets(kind: Anchor, draft: DraftMap, value: unknown): boolean {
    return [...draft].every(([written, condition]) => {
      const { anchor, key } = parseKey(written);
      if (anchor !== kind) return true;
      const field = fieldOf(fieldsOf(value), key);
      if (field === undefined) return false;
      // A condition that holds a `+()` asks only that its own key is there.
      if (condition instanceof Map && settleAdditions(condition, field)) return true;
      const pattern = asOperand(plainOf(condition));
      this.#meter.charge(JSON.stringify(pattern).length);
      return compilePattern(parsePattern(pattern))(asOperand(field), this.#meter).result === "pass";
    });
  }

  #fitList(draft: Draft[], value: unknown): Unmet {
    const items = value ?? [];
    if (!Array.isArray(items)) fail("the patch has a list where the object has none");
    for (const written of draft.filter((item) => hasAnchor(item))) {
      const isGlobal = hasAnchor(written, "global");
      // As in Kyverno, all the items share one copy, so the first that reaches a `+()` settles it for the others.
      const shared = draftOf(written, this.#meter);
      const unmet = (value === undefined ? [undefined] : items).map((item: unknown) => {
        const outcome = this.fit(shared, item);
        if (!outcome && !isGlobal) draft.push(...this.#itemFor(shared, fieldsOf(item).name));
        return outcome;
      });
      if (unmet.includes("global") && !unmet.includes(undefined)) return "global";
    }
    return undefined;
  }

  /** Only its name ties an item of the patch to the object's, so one without a name is left alone. */
  #itemFor(shared: Draft, name: unknown): Draft[] {
    const item = draftOf(shared, this.#meter);
    if (name === undefined || name === null || !(item instanceof Map) || withoutConditions(item)) return [];
    return [item.set("name", draftOf(name, this.#meter))];
  }
}

/** Drops each `+(key)` that the value has, and makes plain keys of the rest. It says whether there were any. */
function settleAdditions(draft: DraftMap, value: unknown): boolean {
  const additions = [...draft].filter(([written]) => parseKey(written).anchor === "add");
  for (const [written, field] of additions) {
    const { key } = parseKey(written);
    draft.delete(written);
    if (fieldOf(fieldsOf(value), key) === undefined) draft.set(key, field);
  }
  return additions.length > 0;
}
