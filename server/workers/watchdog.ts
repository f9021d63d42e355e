import type { Worker } from "node:worker_threads";
import { MIB } from "../support/bytes.ts";
import { Slot } from "./protocol.ts";

/** How often each worker is looked at. A loop that only allocates fills some tens of mebibytes in this time. */
export const TICK = 20;

export interface Limits {
  timeBudget: number;
  memoryLimit: number;
}

/** Tells from outside whether a worker is stuck in one turn, and what the process has grown by since. */
export class Watchdog {
  readonly #thread: Worker;
  readonly #status: Int32Array;
  #progress = 0;
  #idle = 0;
  /** Counted, and not read from a clock, so that a pause of the whole process is held against no rule. */
  #ticksStuck = 0;
  #rssBefore = 0;

  constructor(thread: Worker, status: Int32Array) {
    this.#thread = thread;
    this.#status = status;
  }

  tick({ timeBudget, memoryLimit }: Limits): "stall" | "memory" | undefined {
    const progress = Atomics.load(this.#status, Slot.progress);
    const { idle } = this.#thread.performance.eventLoopUtilization();
    if (progress !== this.#progress || idle !== this.#idle || Atomics.load(this.#status, Slot.listing) !== 0) {
      [this.#progress, this.#idle, this.#ticksStuck] = [progress, idle, 0];
      return undefined;
    }
    const rss = process.memoryUsage.rss();
    if (this.#ticksStuck++ === 0) this.#rssBefore = rss;
    if (rss - this.#rssBefore > memoryLimit * MIB) return "memory";
    return this.#ticksStuck * TICK >= timeBudget ? "stall" : undefined;
  }
}
