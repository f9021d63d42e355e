// Judges the stored objects as an audit would, and lists where Kyverno's PolicyReports say otherwise.
import { readState } from "../../../audit/cluster.ts";
import { isDefaultRole } from "../../../audit/default-roles.ts";
import { createAuditor, type Audited } from "../../../audit/judge.ts";
import type { Heading } from "../../../engine/active-rule.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { resource, titleOf } from "../../../kube/object.ts";
import { storedPages } from "../../../kube/stored.ts";
import type { LoadedRuleSet } from "../../../ruleset/load.ts";
import { groupBy } from "../../../support/collections.ts";
import { matchesAny } from "../../../support/glob.ts";
import { fieldsOf, listOf, textOf } from "../../../support/json.ts";
import type { Comparison, Difference, Verdict } from "./plan.ts";

const REPORTS = [
  resource("wgpolicyk8s.io/v1alpha2", "PolicyReport"),
  resource("wgpolicyk8s.io/v1alpha2", "ClusterPolicyReport", { clusterScoped: true }),
  resource("openreports.io/v1alpha1", "Report"),
  resource("openreports.io/v1alpha1", "ClusterReport", { clusterScoped: true }),
];

/** Kyverno writes `warn` for the failure of a policy that is not scored. */
const VERDICTS = new Map<unknown, Verdict>([
  ["pass", "pass"],
  ["fail", "fail"],
  ["warn", "fail"],
  ["error", "error"],
]);

interface Reported {
  uid: string;
  policy: string;
  rule?: string;
  verdict: Verdict;
  message?: string;
}

/** Undefined if Kyverno has reported nothing. */
export async function compare(client: KubeClient, ruleSet: LoadedRuleSet): Promise<Comparison | undefined> {
  const reported = await readReports(client);
  if (reported.length === 0) return undefined;
  const byObject = groupBy(reported, ({ uid }) => uid);
  const auditor = createAuditor(ruleSet, await readState(client, ruleSet));
  const compared = new Set<Reported>();
  const differences: Difference[] = [];
  for (const kind of auditor.kinds) {
    // A rule that has another mode in some namespaces is several rules here, and one in a report.
    const rules = groupBy(auditor.headingsFor(kind), ([, { policy, rule }]) => JSON.stringify([policy, rule]));
    for await (const page of storedPages(client, kind)) {
      for (const object of page.filter((one) => !isDefaultRole(one))) {
        const { uid = "", namespace, name } = object.metadata ?? {};
        const home = kind.kind === "Namespace" ? name : namespace;
        if (home && matchesAny(ruleSet.exemptNamespaces, home)) continue;
        const audited = await auditor.judge(kind, object);
        for (const same of rules.values()) {
          const { policy = "", rule } = same[0][1];
          const theirs = byObject.get(uid)?.find((one) => one.policy === policy && (!rule || one.rule === rule));
          const ours = verdictOf(audited, same);
          if (theirs) compared.add(theirs);
          const [kyverno, gatehouse] = [theirs?.verdict ?? "none", ours.verdict];
          if (kyverno === gatehouse || (admits(kyverno) && admits(gatehouse))) continue;
          const [title, message] = [titleOf({ ...object, kind: kind.kind }), ours.message ?? theirs?.message];
          differences.push({ policy, rule, object: title, kyverno, gatehouse, message });
        }
      }
    }
  }
  return { compared: compared.size, notCompared: reported.length - compared.size, differences };
}

const admits = (verdict: Verdict) => verdict !== "fail" && verdict !== "error";

function verdictOf({ violations, failures, passed }: Audited, rules: readonly [string, Heading][]) {
  const isOwn = (rule: string) => rules.some(([name]) => name === rule);
  const violation = violations.find(({ rule }) => isOwn(rule));
  if (violation) return { verdict: "fail", message: violation.message } as const;
  const failure = failures.find(({ rule }) => isOwn(rule));
  if (failure) return { verdict: "error", message: failure.reason } as const;
  return { verdict: passed.some(isOwn) ? "pass" : "skip", message: undefined } as const;
}

async function readReports(client: KubeClient): Promise<Reported[]> {
  const reported: Reported[] = [];
  for (const kind of REPORTS) {
    for await (const page of storedPages(client, kind)) {
      for (const { scope, results } of page) {
        for (const { source, policy, rule, result, message, resources } of listOf(results).map(fieldsOf)) {
          if (!/^kyverno/i.test(String(source))) continue;
          const said = { policy: String(policy), rule: textOf(rule), message: textOf(message) };
          // Since 1.11 a report is about one object, which is its scope.
          for (const subject of listOf(resources).length > 0 ? listOf(resources) : [scope]) {
            reported.push({ ...said, uid: String(fieldsOf(subject)["uid"]), verdict: VERDICTS.get(result) ?? "skip" });
          }
        }
      }
    }
  }
  return reported;
}
