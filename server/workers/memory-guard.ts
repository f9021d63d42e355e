import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

export const MEBIBYTE = 2 ** 20;
const INTERVAL = 50;

/** Watches this thread's memory between turns. V8's own limit would miss Buffers, which lie outside the heap. */
export function guardMemory(limit: number, onExcess: () => void): void {
  function isOver(): boolean {
    const { used_heap_size, external_memory } = getHeapStatistics();
    return used_heap_size + external_memory > limit * MEBIBYTE;
  }
  setInterval(() => {
    if (!isOver()) return;
    setFlagsFromString("--expose-gc");
    // Twice, since the first collection only starts to free Buffers.
    runInNewContext("gc(); gc()");
    if (isOver()) onExcess();
  }, INTERVAL).unref();
}
