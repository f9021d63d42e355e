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
  return (frame) => {
    try {
      return run(macro, frame);
    } catch (error) {
      throw placed(error, macro.at);
    }
  };
}

function run(macro: Macro, frame: Frame): Value {
  const { name, slot, body } = macro;
  const range = macro.range(frame);
  switch (name) {
    case "all":
    case "exists":
      return quantify(macro, range, frame, name === "exists");
    case "existsOne":
      return collect(macro, range, frame, firstOf, body).length === 1;
    case "filter":
      return collect(macro, range, frame, firstOf, body);
    case "map":
    case "transformList":
      return collect(macro, range, frame, bodyOf);
    case "sortBy":
      return sortedBy(collect(macro, range, frame, pairOf), frame.evaluation);
    case "transformMap":
      return mapOf(collect(macro, range, frame, pairOf));
    case "transformMapEntry":
      return merged(collect(macro, range, frame, bodyOf), frame);
    case "optMap":
    case "optFlatMap":
      if (!(range instanceof Optional)) return mismatch("an optional", range);
      if (range.value === undefined) return range;
      frame.slots[slot] = range.value;
      return name === "optMap" ? new Optional(body(frame)) : body(frame);
    case "cel.bind":
      frame.slots[slot] = range;
      return body(frame);
  }
}

type Make<T> = (macro: Macro, frame: Frame) => T;

const firstOf: Make<Value> = ({ slot }, { slots }) => slots[slot] as Value;
const bodyOf: Make<Value> = ({ body }, frame) => body(frame);
const pairOf: Make<Entry> = (macro, frame) => [firstOf(macro, frame), bodyOf(macro, frame)];

/** A list's items, or a map's entries. */
function turnsIn(range: Value, { evaluation }: Frame): readonly Value[] {
  if (isList(range)) return range;
  const entries = isMap(range) ? entriesOf(range) : mismatch("a list or a map", range);
  evaluation.charge(entries.length);
  return entries;
}

/** Sets the variables for one turn of the loop. */
function enter({ slot, hasTwoVariables, cost }: Macro, range: Value, turn: Value, index: number, frame: Frame): void {
  const { slots, evaluation } = frame;
  evaluation.charge(cost);
  slots[slot] = !isList(range) ? (turn as Entry)[0] : hasTwoVariables ? index : turn;
  if (hasTwoVariables) slots[slot + 1] = isList(range) ? turn : (turn as Entry)[1];
}

/** An item that decides the result outweighs another's error. */
function quantify(macro: Macro, range: Value, frame: Frame, decisive: boolean): boolean {
  const turns = turnsIn(range, frame);
  let failure: CelError | undefined;
  for (let index = 0; index < turns.length; index++) {
    enter(macro, range, turns[index] as Value, index, frame);
    try {
      if (asBool(macro.body(frame), macro.at) === decisive) return decisive;
    } catch (error) {
      const absorbedError = absorbed(error, frame);
      failure ??= absorbedError;
    }
  }
  if (failure) throw failure;
  return !decisive;
}

function collect<T>(macro: Macro, range: Value, frame: Frame, make: Make<T>, filter = macro.filter): T[] {
  const turns = turnsIn(range, frame);
  const made: T[] = [];
  for (let index = 0; index < turns.length; index++) {
    enter(macro, range, turns[index] as Value, index, frame);
    if (!filter || asBool(filter(frame), macro.at)) made.push(make(macro, frame));
  }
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
