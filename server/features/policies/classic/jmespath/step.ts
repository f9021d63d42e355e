import type { Meter } from "../../../../cel/values/value.ts";
import type { Scope } from "../scope.ts";

/** What the steps of one search share. */
export interface Run {
  meter: Meter;
  /** What the query's placeholders stand for. */
  inserts: readonly string[];
  /** The key that was last missing. */
  unknownKey: string;
  /** What `$name` stands for, in the dialect that has it. */
  bindings: Scope | undefined;
}

/** A compiled part of a query. It gives undefined, and not null, where a key is missing. */
export type Step = (value: unknown, run: Run) => unknown;
