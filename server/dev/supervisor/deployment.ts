import { EventEmitter } from "node:events";
import { SECOND, withDeadline } from "../../support/time.ts";
import { START_TIMEOUT } from "../wait.ts";
import type { Supervisor } from "./supervisor.ts";

/** A pod's default terminationGracePeriodSeconds. */
const GRACE_PERIOD = 30 * SECOND;

/** A set of like processes, replaced as a Deployment replaces pods. */
export class Deployment<T extends Supervisor> extends EventEmitter<{ change: []; crash: [member: T, how: string] }> {
  readonly #members = new Set<T>();
  readonly #create: (serial: number) => Promise<T>;
  #serial = 0;
  #stopped = false;

  constructor(create: (serial: number) => Promise<T>) {
    super();
    this.#create = create;
  }

  /** Oldest first. */
  get members(): T[] {
    return [...this.#members];
  }

  /** The members that have been ready, and are not on their way out. One that is restarting still counts. */
  get serving(): T[] {
    return this.members.filter((member) => member.pid !== undefined && !member.terminating);
  }

  /** Starts more members, and waits until they are ready. If one cannot start, or `cancel` aborts, none is kept. */
  async add(count: number, cancel?: AbortSignal): Promise<void> {
    const added = await Promise.all(Array.from({ length: count }, () => this.#create(++this.#serial)));
    if (this.#stopped) throw new Error("stopped before it could start");
    try {
      await withDeadline(START_TIMEOUT, cancel, (signal) => Promise.all(added.map((it) => this.#start(it, signal))));
    } catch (error) {
      await this.#remove(added, GRACE_PERIOD);
      throw error;
    }
  }

  /** The old members stop only once all their successors are ready. */
  async roll(cancel?: AbortSignal): Promise<void> {
    const old = this.members;
    await this.add(old.length, cancel);
    await this.#remove(old, GRACE_PERIOD);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#remove(this.members);
  }

  async #start(member: T, giveUp: AbortSignal): Promise<void> {
    this.#members.add(member);
    member.on("change", () => this.emit("change"));
    giveUp.addEventListener("abort", () => void member.stop(GRACE_PERIOD));
    await member.start();
    member.on("crash", (how) => this.emit("crash", member, how));
  }

  async #remove(members: T[], grace?: number): Promise<void> {
    await Promise.all(members.map((member) => member.stop(grace)));
    for (const member of members) this.#members.delete(member);
    this.emit("change");
  }
}
