// What a PolicyReport holds, in the fields that Policy Reporter reads.
import type { Heading } from "../../engine/active-rule.ts";
import type { KubeObject, RawObject } from "../../kube/object.ts";
import { MIB } from "../../support/bytes.ts";
import { fieldsOf, listOf, type Fields } from "../../support/json.ts";
import { SECOND } from "../../support/time.ts";
import type { NamespaceResults, Result } from "./results.ts";

export const SOURCE = "gatehouse";

/** etcd takes 1.5 MiB, and the timestamps come on top of this. */
export const MOST_BYTES = MIB;

type Entry = Partial<Omit<Result, "outcome">> & { rule: string; outcome: Result["outcome"] | "pass" };

/** A result that `stored` has too keeps its timestamp, so the content is the same for as long as the findings are. */
export function contentOf(
  { summary, offenders, passes }: NamespaceResults,
  headings: ReadonlyMap<string, Heading>,
  stored: RawObject | undefined,
  now = Date.now(),
) {
  const resultOf = (object: KubeObject, entry: Entry) => reportResult(object, entry, headings.get(entry.rule));
  const all = [
    ...offenders.flatMap(({ object, results }) => results.map((result) => resultOf(object, result))),
    ...passes.flatMap(({ object, rules }) => rules.map((rule) => resultOf(object, { rule, outcome: "pass" }))),
  ];
  let room = MOST_BYTES;
  const fitting = all.filter((result) => (room -= Buffer.byteLength(JSON.stringify(result))) >= 0);

  const earlier = listOf(stored?.["results"]).map(fieldsOf);
  const firstSeen = new Map(earlier.map((result) => [keyOf(result), result["timestamp"]]));
  const timestamp = { seconds: Math.floor(now / SECOND), nanos: 0 };
  return { summary, results: fitting.map((one) => ({ ...one, timestamp: firstSeen.get(keyOf(one)) ?? timestamp })) };
}

function reportResult({ apiVersion, kind, metadata }: KubeObject, entry: Entry, heading: Heading = {}) {
  const { rule, code, outcome, message, exception, properties } = entry;
  return {
    source: SOURCE,
    // After a colon, a policy's rule has the policy's kind and namespace.
    policy: heading.policy ?? rule.replace(/:.*/, ""),
    rule: heading.rule ?? code,
    result: outcome,
    severity: heading.severity,
    category: heading.category,
    scored: heading.scored ?? true,
    message,
    resources: [{ apiVersion, kind, ...metadata }],
    properties: exception ? { ...properties, exception } : properties,
  };
}

function keyOf({ policy, rule, result, message, resources }: Fields): string {
  return JSON.stringify([policy, rule, result, message, fieldsOf(listOf(resources)[0])["uid"]]);
}
