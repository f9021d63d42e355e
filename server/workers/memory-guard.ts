// Keeps each worker, and all of them together, within what the pod can spare.
import { getHeapStatistics } from "node:v8";
import { MIB } from "../support/bytes.ts";
import { collectGarbage } from "../support/garbage.ts";
import { Slot } from "./protocol.ts";

const INTERVAL = 50;

/** The rest of a pod's memory is for the serving thread, its caches and the reviews in flight. */
const SHARE_OF_POD = 0.5;

/** Half of the chart's limit. Eight idle workers take under half of it. */
const LEAST_TOTAL = 256;

/** What all the workers together may use, in MiB. It is never less than one may. */
export function totalLimitFor(memoryLimit: number, podBytes = process.constrainedMemory()): number {
  const ofPod = podBytes ? (SHARE_OF_POD * podBytes) / MIB : Infinity;
  return Math.floor(Math.max(memoryLimit, Math.min(Math.max(LEAST_TOTAL, 2 * memoryLimit), ofPod)));
}

/**
 * What each worker may use now, given what each does. Only the largest is held to what the others leave, so that one
 * that leaks ends no other.
 */
export function allowances(used: readonly number[], memoryLimit: number, totalLimit: number): number[] {
  const spare = totalLimit - used.reduce((sum, one) => sum + one, 0);
  const largest = used.indexOf(Math.max(...used));
  return used.map((own, index) => (index === largest ? Math.min(memoryLimit, own + spare) : memoryLimit));
}

/** Runs in a worker, and checks its memory between turns. V8's own limit would miss Buffers, which lie outside the heap. */
export function guardMemory(status: Int32Array, onExcess: () => void): void {
  function isOver(): boolean {
    const { used_heap_size, external_memory } = getHeapStatistics();
    const used = Math.ceil((used_heap_size + external_memory) / MIB);
    Atomics.store(status, Slot.memory, used);
    return used > Atomics.load(status, Slot.allowance);
  }
  setInterval(() => {
    if (!isOver()) return;
    // Twice, since the first collection only starts to free Buffers.
    collectGarbage("all");
    collectGarbage("all");
    if (isOver()) onExcess();
  }, INTERVAL).unref();
}
