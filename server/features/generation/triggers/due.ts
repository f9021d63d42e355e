// Whether an object is a trigger, by what is stored: so a new leader finds the same as the last.
import type { Triggered } from "../../policies/background.ts";
import { isAfter, type Entry, type Moment } from "../records.ts";
import type { Seen } from "../watches.ts";
import type { Write } from "./kinds.ts";

export interface Situation extends Pick<Triggered, "onWrites" | "onExisting"> {
  seen: Seen;
  entry: Entry | undefined;
  /** A watch saw it change. The object's own times miss a write that only removed a field. */
  wasEdited: boolean;
  since: Moment;
  generation: number;
  policyWritten: Moment;
}

export interface Cause {
  /** The operations to judge the trigger as. The first that the rule applies to counts. */
  operations: Write[];
  /** False if it is a trigger only because it exists. */
  isWrite: boolean;
}

const EXISTING: Cause = { operations: ["CREATE", "UPDATE"], isWrite: false };

export function causeOf(situation: Situation): Cause | undefined {
  const { seen, entry, wasEdited, since, generation, policyWritten, onWrites, onExisting } = situation;
  const { resourceVersion, createdAt, writtenAt } = seen;
  const isLater = (at: number, than: Moment) => isAfter({ at, resourceVersion }, than);
  const written = (...operations: Write[]) => (onWrites ? { operations, isWrite: true } : undefined);
  if (entry) {
    if (onExisting && entry.generation !== generation) return EXISTING;
    return entry.stamp === seen.stamp ? undefined : written("UPDATE");
  }
  if (onExisting && !isLater(createdAt, policyWritten)) return EXISTING;
  if (isLater(createdAt, since))
    return wasEdited || writtenAt > createdAt ? written("CREATE", "UPDATE") : written("CREATE");
  return wasEdited || isLater(writtenAt, since) ? written("UPDATE") : undefined;
}
