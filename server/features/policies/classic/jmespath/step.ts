import type { Meter } from "../../../../cel/values/value.ts";
import type { Fields } from "../../../../support/json.ts";

/** What the steps of one search share. */
export interface Run {
  meter: Meter;
  /** What the query's placeholders stand for. */
  inserts: readonly string[];
  /** The key that was last missing. */
  unknownKey: string;
  /** `$` and `$name`, in the dialect that has them. */
  root: unknown;
  bindings: Fields | undefined;
}

/** A compiled part of a query. It gives undefined, and not null, where a key is missing. */
export type Step = (value: unknown, run: Run) => unknown;
