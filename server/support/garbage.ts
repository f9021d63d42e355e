import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

let gc: ((options?: { type: "minor" }) => void) | undefined;

/** Collects the whole heap now, or only what was made lately, which takes about a millisecond. */
export function collectGarbage(which: "all" | "young"): void {
  if (!gc) setFlagsFromString("--expose-gc");
  gc ??= runInNewContext("gc") as NonNullable<typeof gc>;
  if (which === "young") gc({ type: "minor" });
  else gc();
}
