// The conditions that `signed-images` puts on attestations. CEL is loaded only if there are any.
import { CelError, Evaluation, kubernetes, Timestamp } from "../../../cel/cel.ts";
import { memoized } from "../../../support/collections.ts";
import type { Fields } from "../../../support/json.ts";

/** It throws a CelError that says what is wrong. */
export const compileCondition = memoized((condition) =>
  kubernetes
    .extend({ variables: { predicate: "dyn", now: "google.protobuf.Timestamp" } })
    .compile(condition, { returns: "bool" }),
);

/** Why the statement does not meet it, if it does not. */
export function unmet(condition: string, { predicate = null }: Fields): string | undefined {
  const now = new Timestamp(BigInt(Date.now()) * 1_000_000n);
  try {
    const isMet = compileCondition(condition).evaluate({ predicate, now }, new Evaluation()) === true;
    return isMet ? undefined : `does not meet ${condition}`;
  } catch (error) {
    if (!(error instanceof CelError)) throw error;
    return `does not meet ${condition}: ${error.message}`;
  }
}
