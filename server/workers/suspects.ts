import { MINUTE } from "../support/time.ts";
import type { PendingCall } from "./worker.ts";

/** Its next fault after this long costs others one time budget of waiting, and fails none of their writes. */
const SUSPECT_FOR = MINUTE;

type Suspect = Pick<PendingCall, "rule" | "tenant">;

/** The tenants that have lately stalled a rule, and their calls of it, which take turns. */
export class Suspects {
  readonly #until = new Map<string, number>();
  readonly #queues = new Map<string, PendingCall[]>();
  readonly #keyOf: (suspect: Suspect) => string;

  /** A rule has an index for each kind that it matches, and a suspect on one is a suspect on all. */
  constructor(rules: readonly { name: string }[]) {
    this.#keyOf = ({ rule, tenant }) => `${rules[rule]?.name} ${tenant}`;
  }

  get isEmpty(): boolean {
    return this.#until.size + this.#queues.size === 0;
  }

  add(suspect: Suspect): void {
    this.#until.set(this.#keyOf(suspect), performance.now() + SUSPECT_FOR);
  }

  has(call: Suspect): boolean {
    return this.#until.size > 0 && this.#until.has(this.#keyOf(call));
  }

  forgetOld(): void {
    for (const [key, until] of this.#until) if (until < performance.now()) this.#until.delete(key);
  }

  enqueue(call: PendingCall): void {
    if (!this.#queues.get(this.#keyOf(call))?.push(call)) this.#queues.set(this.#keyOf(call), [call]);
  }

  /** The calls of the suspect that has waited longest. */
  nextTurn(): PendingCall[] | undefined {
    const [[key, calls] = []] = this.#queues;
    if (key) this.#queues.delete(key);
    return calls;
  }
}
