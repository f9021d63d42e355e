import { setFlagsFromString } from "node:v8";

/** Settings for a process that is a replica and nothing else. Each was measured with `npm run bench -- throughput`. */
export function tuneV8(): void {
  // Optimizing undici's WebAssembly parser takes 20 MiB, for the few calls that a replica makes.
  // --liftoff-only would say both, but Node 24 heeds that only on its command line.
  setFlagsFromString("--no-wasm-tier-up");
  setFlagsFromString("--no-wasm-dynamic-tiering");
  // After one busy moment V8 may take a review's objects for long-lived ones, which costs a tenth of the rate for good.
  setFlagsFromString("--no-allocation-site-pretenuring");
  fitHeapTo(0);
  // When V8 shrinks an idle heap, it also forgets the shapes of a call's objects, and the code that it then compiles
  // stays slower. With this it still collects an idle heap. Node 20 has no such flag, and would complain.
  if (Number.parseInt(process.versions.node) >= 24) setFlagsFromString("--no-memory-reducer-favors-memory");
}

/**
 * Left alone, V8 lets a busy replica's heap grow by a tenth, and so marks all of it often enough to set the p99.
 * Policies' rules fill the heap and make no more garbage, so with them a smaller share leaves as many MiB of room.
 */
export function fitHeapTo(rules: number): void {
  setFlagsFromString(`--heap-growing-percent=${Math.max(30, 60 - Math.floor(rules / 100))}`);
}
