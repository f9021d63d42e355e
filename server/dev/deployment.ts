import { EventEmitter } from "node:events";
import { SECOND } from "../support/time.ts";
import type { Supervisor } from "./supervisor.ts";
import { START_TIMEOUT } from "./wait.ts";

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

  /** Starts more members, and waits until they are ready. */
  async add(count: number): Promise<void> {
    await Promise.all(Array.from({ length: count }, () => this.#addOne()));
  }

  /** Each old member stops only once its successor is ready. A successor that cannot start ends the rollout. */
  async roll(): Promise<void> {
    for (const old of this.members) {
      await this.#addOne();
      await this.#remove(old, GRACE_PERIOD);
    }
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all(this.members.map((member) => this.#remove(member)));
  }

  async #addOne(): Promise<void> {
    const member = await this.#create(++this.#serial);
    if (this.#stopped) throw new Error(`stopped before ${member.program.name} could start`);
    this.#members.add(member);
    member.on("change", () => this.emit("change"));
    const giveUp = setTimeout(() => void member.stop(), START_TIMEOUT);
    try {
      await member.start();
      member.on("crash", (how) => this.emit("crash", member, how));
    } catch (error) {
      await this.#remove(member);
      throw error;
    } finally {
      clearTimeout(giveUp);
    }
  }

  async #remove(member: T, grace?: number): Promise<void> {
    await member.stop(grace);
    this.#members.delete(member);
    this.emit("change");
  }
}
