import { type CelError, fail, placed } from "../errors.ts";
import type { MacroName } from "../syntax/tree.ts";
import { sortedBy } from "../values/compare.ts";
import { describeKey, entriesOf, type Entry, isMap, mapOf } from "../values/maps.ts";
import { isList, mismatch, Optional, type Value } from "../values/value.ts";
import { absorbed, asBool, type Frame, type Step } from "./step.ts";

export interface Macro {
  name: MacroName;
  range: Step;
  /** Of the first variable. A second has the next. */
  slot: number;
  hasTwoVariables: boolean;
  filter: Step | undefined;
  body: Step;
  /** Of one turn of the loop. */
  cost: number;
  at: number;
}

export function macroStep(macro: Macro): Step {
  const step = stepOf(macro);
  return (frame) => {
    try {
      return step(frame);
    } catch (error) {
      throw placed(error, macro.at);
    }
  };
}

function stepOf(macro: Macro): Step {
  const { name, range, slot, body, at } = macro;
  const first: Step = (frame) => frame.slots[slot] as Value;
  const holds: Step<boolean> = (frame) => asBool(body(frame), at);
  const pair: Step<Entry> = (frame) => [first(frame), body(frame)];
  switch (name) {
    case "all":
    case "exists":
      return (frame) => quantify(macro, frame, name === "exists");
    case "existsOne":
      return (frame) => collect(macro, frame, first, holds).length === 1;
    case "filter":
      return (frame) => collect(macro, frame, first, holds);
    case "map":
    case "transformList":
      return (frame) => collect(macro, frame, body);
    case "sortBy":
      return (frame) => sortedBy(collect(macro, frame, pair), frame.evaluation);
    case "transformMap":
      return (frame) => mapOf(collect(macro, frame, pair));
    case "transformMapEntry":
      return (frame) => merged(collect(macro, frame, body), frame);
    case "optMap":
    case "optFlatMap":
      return (frame) => {
        const optional = range(frame);
        if (!(optional instanceof Optional)) return mismatch("an optional", optional);
        if (optional.value === undefined) return optional;
        frame.slots[slot] = optional.value;
        return name === "optMap" ? new Optional(body(frame)) : body(frame);
      };
    case "cel.bind":
      return (frame) => {
        frame.slots[slot] = range(frame);
        return body(frame);
      };
  }
}

/** Sets the variables to each item in turn, until `visit` is true of one. */
function some({ range, slot, hasTwoVariables, cost }: Macro, frame: Frame, visit: () => boolean): boolean {
  const { slots, evaluation } = frame;
  const turn = (first: Value, second: Value) => {
    evaluation.charge(cost);
    slots[slot] = first;
    if (hasTwoVariables) slots[slot + 1] = second;
    return visit();
  };
  const items = range(frame);
  if (isList(items)) return items.some((item, index) => turn(hasTwoVariables ? index : item, item));
  const entries = isMap(items) ? entriesOf(items) : mismatch("a list or a map", items);
  evaluation.charge(entries.length);
  return entries.some(([key, value]) => turn(key, value));
}

/** An item that decides the result outweighs another's error. */
function quantify(macro: Macro, frame: Frame, decisive: boolean): boolean {
  let failure: CelError | undefined;
  const isDecided = some(macro, frame, () => {
    try {
      return asBool(macro.body(frame), macro.at) === decisive;
    } catch (error) {
      const absorbedError = absorbed(error, frame);
      failure ??= absorbedError;
      return false;
    }
  });
  if (failure && !isDecided) throw failure;
  return isDecided === decisive;
}

function collect<T>(macro: Macro, frame: Frame, make: Step<T>, filter = macro.filter): T[] {
  const made: T[] = [];
  some(macro, frame, () => {
    if (!filter || asBool(filter(frame), macro.at)) made.push(make(frame));
    return false;
  });
  return made;
}

function merged(maps: Value[], { evaluation }: Frame): Value {
  const seen = new Set<string>();
  const entries = maps.flatMap((map) => {
    const own = isMap(map) ? entriesOf(map) : mismatch("a map", map);
    evaluation.charge(own.length);
    return own;
  });
  const result = mapOf(entries);
  if (entriesOf(result).length === entries.length) return result;
  const repeated = entries.map(([key]) => describeKey(key)).find((key) => seen.size === seen.add(key).size);
  return fail(`two entries have the key ${repeated}`);
}
