import { MINUTE } from "../support/time.ts";
import type { PendingCall } from "./worker.ts";

/** After this long its calls go back to the shared worker, where one more stall delays the others by one time budget. */
const QUARANTINE_FOR = MINUTE;

type Source = Pick<PendingCall, "rule" | "tenant" | "user">;

/** The tenants, or the users, that have lately stalled a rule. Their calls of it take turns in a worker apart. */
export class Quarantine {
  readonly role: "tenant-quarantine" | "user-quarantine";
  readonly #keyOf: (source: Source) => string;
  readonly #until = new Map<string, number>();
  readonly #queues = new Map<string, PendingCall[]>();

  constructor(role: Quarantine["role"], keyOf: (source: Source) => string) {
    this.role = role;
    this.#keyOf = keyOf;
  }

  get isEmpty(): boolean {
    return this.#until.size + this.#queues.size === 0;
  }

  add(source: Source): void {
    this.#until.set(this.#keyOf(source), performance.now() + QUARANTINE_FOR);
  }

  has(source: Source): boolean {
    return this.#until.size > 0 && this.#until.has(this.#keyOf(source));
  }

  releaseExpired(): void {
    for (const [key, until] of this.#until) if (until < performance.now()) this.#until.delete(key);
  }

  enqueue(call: PendingCall): void {
    const key = this.#keyOf(call);
    if (!this.#queues.get(key)?.push(call)) this.#queues.set(key, [call]);
  }

  /** The calls of the one that has waited longest. */
  nextTurn(): PendingCall[] | undefined {
    const [[key, calls] = []] = this.#queues;
    if (key) this.#queues.delete(key);
    return calls;
  }
}

/** A user such as Argo CD writes for sound namespaces too, so its calls do not queue with a tenant's that stall. */
export class Quarantines {
  readonly tenants: Quarantine;
  readonly users: Quarantine;
  readonly all: readonly Quarantine[];
  /** By rule and user, the last stall. */
  readonly #lastStalls = new Map<string, { tenant: number; at: number }>();
  readonly #userKeyOf: (source: Source) => string;

  constructor(rules: readonly { name: string }[]) {
    // By the rule's name, since it has an index for each kind that it matches.
    this.#userKeyOf = ({ rule, user }) => `${rules[rule]?.name} ${JSON.stringify(user)}`;
    this.tenants = new Quarantine("tenant-quarantine", ({ rule, tenant }) => `${rules[rule]?.name} ${tenant}`);
    this.users = new Quarantine("user-quarantine", this.#userKeyOf);
    this.all = [this.tenants, this.users];
  }

  /** The one that holds such calls, if any does. */
  of(source: Source): Quarantine | undefined {
    if (this.tenants.has(source)) return this.tenants;
    return this.users.has(source) ? this.users : undefined;
  }

  add(source: Source): void {
    this.tenants.add(source);
    if (!source.user) return;
    // A user that has stalled the rule in a second namespace would otherwise cost the others a budget for each.
    const last = this.#lastStalls.get(this.#userKeyOf(source));
    if (last && last.tenant !== source.tenant) this.users.add(source);
    this.#lastStalls.set(this.#userKeyOf(source), { tenant: source.tenant, at: performance.now() });
  }

  releaseExpired(): void {
    for (const quarantine of this.all) quarantine.releaseExpired();
    for (const [key, { at }] of this.#lastStalls) {
      if (at + QUARANTINE_FOR < performance.now()) this.#lastStalls.delete(key);
    }
  }
}
