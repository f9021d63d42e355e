// What JMESPath's operators do to values.
import { fail } from "../../../../cel/errors.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import type { Run, Step } from "./step.ts";
import { areEqual } from "./values.ts";

type Operation = (a: unknown, b: unknown, meter: Meter) => unknown;

const ordering =
  (holds: (a: number, b: number) => boolean): Operation =>
  (a, b) =>
    typeof a === "number" && typeof b === "number" ? holds(a, b) : null;

export const COMPARISONS = {
  EQ: (a, b, meter) => areEqual(a, b, meter),
  NE: (a, b, meter) => !areEqual(a, b, meter),
  LT: ordering((a, b) => a < b),
  LTE: ordering((a, b) => a <= b),
  GT: ordering((a, b) => a > b),
  GTE: ordering((a, b) => a >= b),
} satisfies Record<string, Operation>;

export const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  Plus: (a, b) => a + b,
  Minus: (a, b) => a - b,
  Multiply: (a, b) => a * b,
  Star: (a, b) => a * b,
  Divide: (a, b) => a / b,
  Modulo: (a, b) => a % b,
  Div: (a, b) => Math.floor(a / b),
};

/** Applies the step to each item, and leaves out the nulls. */
export function project(items: readonly unknown[], step: Step, run: Run): unknown[] {
  const results = [];
  for (const item of items) {
    const result = step(item, run) ?? null;
    if (result !== null) results.push(result);
  }
  return results;
}

export function flatten(items: readonly unknown[], meter: Meter): unknown[] {
  const flat = [];
  for (const item of items) {
    meter.charge(Array.isArray(item) ? 1 + item.length : 1);
    if (Array.isArray(item)) for (const inner of item) flat.push(inner);
    else flat.push(item);
  }
  return flat;
}

export function slice<T>(items: readonly T[], bounds: Record<"start" | "stop" | "step", number | null>): T[] {
  const step = bounds.step ?? 1;
  if (step === 0) fail("a slice's step cannot be 0");
  const [first, last] = step > 0 ? [0, items.length] : [items.length - 1, -1];
  const within = (index: number) =>
    Math.min(Math.max(index < 0 ? index + items.length : index, Math.min(first, last)), Math.max(first, last));
  const [start, stop] = [within(bounds.start ?? first), bounds.stop === null ? last : within(bounds.stop)];
  if (items.length === 0) return [];
  return Array.from({ length: Math.ceil((stop - start) / step) }, (_, index) => items[start + index * step] as T);
}
