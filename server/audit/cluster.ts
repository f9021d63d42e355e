import { resourceName } from "../admission/object.ts";
import type { RuleSet } from "../admission/rule-set.ts";
import type { KubeClient } from "../kube/client.ts";
import { resultOf, type Report } from "../offline/report.ts";
import { messageOf } from "../support/errors.ts";
import { createAuditor } from "./judge.ts";
import { readState, storedPages } from "./stored.ts";

/** What in a cluster breaks the rules, in any mode. It runs the rules here, so Gatehouse need not be installed. */
export async function auditCluster(client: KubeClient, ruleSet: RuleSet): Promise<Report> {
  const auditor = createAuditor(ruleSet, await readState(client, ruleSet.lookups));
  const report: Report = { passed: false, objects: 0, results: [], errors: [] };
  for (const kind of auditor.kinds) {
    try {
      for await (const page of storedPages(client, kind)) {
        const decisions = await Promise.all(page.map((object) => auditor.judge(kind, object)));
        const faulty = decisions.filter(({ findings, failures }) => findings.length + failures.length > 0);
        report.objects += page.length;
        report.results.push(...faulty.map((decision) => resultOf(decision)));
      }
    } catch (error) {
      report.errors.push({ message: `cannot list ${resourceName(kind)}: ${messageOf(error)}` });
    }
  }
  return { ...report, passed: report.results.length + report.errors.length === 0 };
}
