// Tracks which call's code a worker is running, through timers and promises, so that a fault is put down to its rule.
import { createHook, executionAsyncResource } from "node:async_hooks";
import { Slot } from "./protocol.ts";

export interface Owner {
  id: number;
  rule: number;
  tenant: number;
}

const OWNER = Symbol("owner");

export class CallTracker<T extends Owner> {
  current: T | undefined;
  readonly #status: Int32Array;
  readonly #onRan: (owner: T, ms: number) => void;
  #since = 0;

  constructor(status: Int32Array, onRan: (owner: T, ms: number) => void) {
    this.#status = status;
    this.#onRan = onRan;
    createHook({
      init: (_id, _type, _trigger, resource) => void ((resource as { [OWNER]?: T })[OWNER] = this.current),
      before: () => this.enter(this.of(executionAsyncResource())),
      after: () => this.leave(),
    }).enable();
  }

  /** The call that made this promise or timer. */
  of(resource: object): T | undefined {
    return (resource as { [OWNER]?: T })[OWNER];
  }

  enter(owner: T | undefined): void {
    this.current = owner;
    // A callback with no owner, such as the memory guard's, leaves the last rule's call on record.
    if (!owner) return;
    this.#since = performance.now();
    this.publish(owner);
  }

  /** Tells the serving thread whom to hold responsible if this worker ends now. */
  publish(owner: Owner): void {
    this.#status[Slot.call] = owner.id;
    this.#status[Slot.rule] = owner.rule;
    this.#status[Slot.tenant] = owner.tenant;
  }

  leave(): void {
    if (this.current) this.#onRan(this.current, performance.now() - this.#since);
    this.current = undefined;
  }
}
