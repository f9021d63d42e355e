import type { KubeClient } from "../kube/client.ts";
import { apiVersionOf, resourceName, type Resource } from "../kube/object.ts";
import { listStored, storedPages } from "../kube/stored.ts";
import { countByKind, groupKindOf, resultOf, type Report } from "../offline/report.ts";
import { distinctLookups, selectionOf } from "../rules/lookups.ts";
import { stateOf, type State } from "../rules/state.ts";
import type { LoadedRuleSet } from "../ruleset/load.ts";
import { messageOf } from "../support/errors.ts";
import { CustomWorkloads } from "./custom-workloads.ts";
import { createAuditor } from "./judge.ts";
import { OwnerFaults, ownersFirst } from "./owner-references.ts";

/** What in a cluster breaks the rules, in any mode. It runs the rules here, so Gatehouse need not be installed. */
export async function auditCluster(client: KubeClient, ruleSet: LoadedRuleSet): Promise<Report> {
  const auditor = createAuditor(ruleSet, await readState(client, ruleSet));
  const kinds = [...new Set(auditor.kinds.map(nameOf))];
  const report: Report = { passed: false, objects: 0, unjudged: {}, kinds, results: [], errors: [] };
  const owners = new OwnerFaults();
  const custom = new CustomWorkloads(auditor.kinds);
  let problems = 0;
  for (const kind of ownersFirst(auditor.kinds)) {
    try {
      for await (const page of storedPages(client, kind)) {
        const decisions = await Promise.all(page.map((object) => auditor.judge(kind, object)));
        const faulty = decisions
          .map((decision) => ({
            ...decision,
            violations: owners.own(decision.object, decision.violations, ({ rule, code }) => `${rule}/${code}`),
          }))
          .filter(({ violations, excused, failures }) => [...violations, ...excused, ...failures].length > 0);
        for (const { violations, failures } of faulty) problems += violations.length + failures.length;
        for (const { object, judged } of decisions) if (judged) custom.noteOwnerOf(object);
        report.objects += page.length;
        const unjudged = decisions.filter(({ judged }) => !judged).length;
        if (unjudged > 0) report.unjudged[nameOf(kind)] = (report.unjudged[nameOf(kind)] ?? 0) + unjudged;
        report.results.push(...faulty.map((decision) => resultOf(decision)));
      }
    } catch (error) {
      report.errors.push({ message: `cannot list ${resourceName(kind)}: ${messageOf(error)}` });
    }
  }
  report.objects += custom.all.length;
  Object.assign(report.unjudged, countByKind(custom.all));
  return { ...report, passed: problems + report.errors.length === 0 };
}

const nameOf = (kind: Resource) => groupKindOf({ apiVersion: apiVersionOf(kind), kind: kind.kind });

/** What a replica would hold now. */
async function readState(client: KubeClient, { lookups, scopeKinds, rules, features }: LoadedRuleSet): Promise<State> {
  const kinds = distinctLookups([...lookups, ...scopeKinds, ...rules.flatMap(({ liveLookups }) => liveLookups)]);
  const objects = await Promise.all(kinds.map((kind) => listStored(client, kind, selectionOf(kind))));
  return stateOf(objects.flat(), await Promise.all(features.flatMap(({ state }) => state?.read(client) ?? [])));
}
