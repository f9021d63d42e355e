// Which of a rule's writes go through with every replica down, and why no more do.
import { NEVER } from "../../../cel/formulas/formula.ts";
import type { Match } from "../../../rules/rule.ts";
import type { Policy, PolicyRule } from "../policy.ts";
import { formulaFor, skipFor } from "./skips.ts";
import { whatIsLacking } from "./values.ts";

export type SkipDescription =
  /** Writes that plainly comply need no replica. */
  | { skips: "compliant" }
  /** Only those that its match, a precondition or an exception leaves out, or none at all. The reason is a sentence. */
  | { skips: "left-out" | "none"; reason: string };

/** Of the rule alone. The rules of one entry share a budget, and a write is skipped only if all of them skip it. */
export function describeSkip(policy: Policy, rule: PolicyRule): SkipDescription {
  const reason = whyNoCompliantWrite(policy, rule);
  if (reason === undefined) return { skips: "compliant" };
  const skipsSome = rule.match.some(
    (match) => (skipFor(policy, rule, firstOperationOf(match))?.whole() ?? NEVER) !== NEVER,
  );
  return { skips: skipsSome ? "left-out" : "none", reason };
}

/** Many rules leave out every deletion, which says nothing of the writes that they are for. */
const firstOperationOf = (match: Match): Match => ({ ...match, operations: match.operations?.slice(0, 1) });

const complying = (rule: PolicyRule, match: Match) => formulaFor(rule, firstOperationOf(match), ["complies"]);

function whyNoCompliantWrite(policy: Policy, rule: PolicyRule): string | undefined {
  if (policy.namespace) return "It is a tenant's policy, and no tenant's text enters an entry.";
  if (policy.errors.length > 0) return "The policy has errors.";
  if (rule.phase === "mutate") return "Only a replica can tell whether it would change an object.";
  if (!rule.written) return "Only a replica can run this kind of rule.";
  if (rule.match.length === 0) return "It matches no resource that is served.";

  const match = rule.match.find((one) => complying(rule, one) === NEVER);
  if (!match) return undefined;
  // Translations are memoized by rule, so a copy is needed to run this one again and see what it lacks.
  const copy = { ...rule, written: { ...rule.written } };
  const lacking = whatIsLacking(() => complying(copy, match));
  if (lacking.length > 0) return `The API server cannot evaluate ${lacking.join(", ")} in a condition.`;
  return "It refuses all that it matches, or its test is too large or too intricate for a condition.";
}
