// Where two judgements of one object differ.
import { isDeepStrictEqual } from "node:util";
import type { Pair } from "./pairs.ts";

export interface Difference {
  /** `POLICY/RULE`, or `object` for the patched object. */
  about: string;
  ours: unknown;
  theirs: unknown;
  /** The messages that came with the results. */
  ourMessage?: string;
  theirMessage?: string;
}

/** A rule that is skipped and one that does not match come to the same. */
const verdictOf = (result = "skip") => ({ unmatched: "skip", warn: "fail" })[result] ?? result;
const GRAVEST_FIRST = ["error", "fail", "pass", "skip"];
const gravest = <T extends { result: string }>(results: T[]) =>
  results.toSorted(
    (a, b) => GRAVEST_FIRST.indexOf(verdictOf(a.result)) - GRAVEST_FIRST.indexOf(verdictOf(b.result)),
  )[0];

export function differencesOf({ ours, theirs }: Pair): Difference[] {
  if (theirs.crash !== undefined) return [{ about: "crash", ours: "an answer", theirs: theirs.crash }];
  const named = new Set(ours.judgements.filter(({ rule }) => rule.name).map(({ policy }) => policy.name));
  const keyOf = (policy: string, rule = "") => (named.has(policy) ? `${policy}/${rule}` : policy);
  const ourResults = ours.judgements.map(({ policy, rule, judgement }) => ({
    about: keyOf(policy.name, rule.name),
    result: judgement.result,
    message:
      judgement.result === "error"
        ? judgement.reason
        : judgement.result === "fail"
          ? judgement.findings[0]?.message
          : undefined,
  }));
  const theirResults = theirs.results.map((one) => ({ ...one, about: keyOf(one.policy.split("/").at(-1)!, one.rule) }));

  const differences: Difference[] = [];
  for (const about of new Set([...ourResults, ...theirResults].map((one) => one.about))) {
    const [a, b] = [
      gravest(ourResults.filter((one) => one.about === about)),
      gravest(theirResults.filter((one) => one.about === about)),
    ];
    const [our, their] = [verdictOf(a?.result), verdictOf(b?.result)];
    if (our !== their)
      differences.push({ about, ours: our, theirs: their, ourMessage: a?.message, theirMessage: b?.message });
  }
  const patched = theirs.patched ?? ours.resource;
  if (!isDeepStrictEqual(ours.patched, patched))
    differences.push({ about: "object", ours: ours.patched, theirs: patched });
  return differences;
}
