// Many policies define the same variable, such as the list of a Pod's containers. A write computes it once for all.
import { createHash } from "node:crypto";
import { inspect } from "node:util";
import type { Program, SharedValues } from "../../../cel/cel.ts";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import { memoized, memoizedLast } from "../../../support/collections.ts";

/** Their functions give the same value every time, and ask the world nothing. */
const PURE_LIBRARIES = ["standard", "optionals"];

/** The same for expressions that differ only in their layout. Undefined if the value depends on more than `object`. */
export function sharingKeyOf({ tree, uses: { variables, libraries } }: Program): string | undefined {
  const isPure = [...libraries].every((library) => PURE_LIBRARIES.includes(library));
  if (!isPure || [...variables].join() !== "object") return undefined;
  return createHash("sha256").update(JSON.stringify(tree, withoutLayout)).digest("base64");
}

function withoutLayout(key: string, value: unknown): unknown {
  if (key === "start" || key === "at" || key === "end") return undefined;
  // JSON cannot write a bigint or -0.
  return typeof value === "bigint" || typeof value === "number" ? [inspect(value)] : value;
}

/** By `object`, which differs within a request if a policy sees a workload's Pod, or has changed the object. */
export const sharedOn = memoizedLast<(object: unknown) => SharedValues, AdmissionRequest>(() =>
  memoized(() => new Map()),
);
