import { MINUTE } from "../support/time.ts";
import type { PendingCall } from "./worker.ts";

/** After this long its calls go back to the shared worker, where one more stall delays the others by one time budget. */
const QUARANTINE_FOR = MINUTE;

type Source = Pick<PendingCall, "rule" | "tenant" | "user">;

/** The tenants and users that have lately stalled a rule. Their calls of it take turns in a worker apart. */
export class Quarantine {
  readonly #until = new Map<string, number>();
  readonly #queues = new Map<string, PendingCall[]>();
  readonly #rules: readonly { name: string }[];

  constructor(rules: readonly { name: string }[]) {
    this.#rules = rules;
  }

  get isEmpty(): boolean {
    return this.#until.size + this.#queues.size === 0;
  }

  add(source: Source): void {
    const until = performance.now() + QUARANTINE_FOR;
    const [ofTenant, ofUser] = this.#keysOf(source);
    this.#until.set(ofTenant, until);
    if (!ofUser) return;
    // A user that has stalled the rule in a second namespace would otherwise cost the others a budget for each.
    const seenIn = `${ofUser} in ${source.tenant}`;
    const hasStalledElsewhere = [...this.#until.keys()].some(
      (key) => key.startsWith(`${ofUser} in `) && key !== seenIn,
    );
    this.#until.set(seenIn, until);
    if (hasStalledElsewhere) this.#until.set(ofUser, until);
  }

  has(source: Source): boolean {
    return this.#until.size > 0 && this.#keysOf(source).some((key) => key !== undefined && this.#until.has(key));
  }

  releaseExpired(): void {
    for (const [key, until] of this.#until) if (until < performance.now()) this.#until.delete(key);
  }

  enqueue(call: PendingCall): void {
    const [key] = this.#keysOf(call);
    if (!this.#queues.get(key)?.push(call)) this.#queues.set(key, [call]);
  }

  /** The calls of the tenant that has waited longest. */
  nextTurn(): PendingCall[] | undefined {
    const [[key, calls] = []] = this.#queues;
    if (key) this.#queues.delete(key);
    return calls;
  }

  /** By the rule's name, since it has an index for each kind that it matches. */
  #keysOf({ rule, tenant, user }: Source): [ofTenant: string, ofUser: string | undefined] {
    const name = this.#rules[rule]?.name;
    return [`${name} ${tenant}`, user && `${name} user ${JSON.stringify(user)}`];
  }
}
