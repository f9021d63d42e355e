// How live reads are fitted into a budget: those of writes are shared, and those of audits wait.
import type { ReadBudget } from "../kube/read-budget.ts";
import { StateUnavailable } from "../rules/state.ts";
import { pause } from "../support/time.ts";

/** Makes a read that starts no earlier than the call, or throws StateUnavailable. Equal keys mean equal reads. */
export type Ration = <T>(key: string, read: () => Promise<T>) => Promise<T>;

const outOfReads = () => new StateUnavailable("too many live reads at once");

/** For each namespace. A busy one's read is put off for a moment, and serves all its writes that ask meanwhile. */
export function sharedRations(budget: ReadBudget): (namespace?: string) => Ration {
  const booked = new Map<string, Promise<unknown>>();
  return (namespace = "") =>
    async <T>(key: string, read: () => Promise<T>) => {
      const id = `${namespace} ${key}`;
      if (booked.has(id)) return booked.get(id) as Promise<T>;
      const wait = budget.book(namespace);
      if (wait === undefined) throw outOfReads();
      if (wait === 0) return read();
      const shared = pause(wait).then(() => (booked.delete(id), read()));
      booked.set(id, shared);
      return shared;
    };
}

/** `patience` is in milliseconds. */
export function patientRation(budget: ReadBudget, patience: number): Ration {
  return async (_, read) => {
    if (!(await budget.waitForTurn(patience))) throw outOfReads();
    return read();
  };
}
