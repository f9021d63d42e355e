import type { KubeClient } from "../kube/client.ts";
import { apiVersionOf, resourceName, type Resource } from "../kube/object.ts";
import { listStored, storedPages } from "../kube/stored.ts";
import { countByKind, groupKindOf, resultOf, type Report } from "../offline/report.ts";
import { distinctLookups, selectionOf } from "../rules/lookups.ts";
import { stateOf, type State } from "../rules/state.ts";
import type { LoadedRuleSet } from "../ruleset/load.ts";
import { messageOf } from "../support/errors.ts";
import { CustomWorkloads } from "./custom-workloads.ts";
import { isDefaultRole } from "./default-roles.ts";
import { createAuditor } from "./judge.ts";
import { requireNamespace, selectionIn } from "./narrow.ts";
import { OwnerFaults, ownersFirst } from "./owner-references.ts";
import { Tally } from "./tally.ts";

export interface AuditOptions {
  /** The whole cluster unless given. */
  namespace?: string;
  /** Told before each kind and after each page. */
  progress?: (kind: string, objects: number) => void;
}

/** What in a cluster breaks the rules, in any mode. It runs the rules here, so Gatehouse need not be installed. */
export async function auditCluster(
  client: KubeClient,
  ruleSet: LoadedRuleSet,
  { namespace, progress }: AuditOptions = {},
): Promise<Report> {
  if (namespace !== undefined) await requireNamespace(client, namespace);
  const auditor = createAuditor(ruleSet, await readState(client, ruleSet));
  const listed = auditor.kinds.filter((kind) => selectionIn(namespace, kind));
  const kinds = [...new Set(listed.map(nameOf))];
  const tally = new Tally(listed.flatMap((kind) => auditor.headingsFor(kind).map(([rule]) => rule)));
  const report: Report = { passed: false, objects: 0, unjudged: {}, kinds, results: [], errors: [] };
  const owners = new OwnerFaults(ruleSet.rules.flatMap((rule) => (rule.isCustomWorkload ? rule.resource.kind : [])));
  const custom = new CustomWorkloads(auditor.kinds);
  let problems = 0;
  for (const kind of ownersFirst(listed)) {
    try {
      progress?.(resourceName(kind), report.objects);
      for await (const stored of storedPages(client, kind, selectionIn(namespace, kind))) {
        const page = stored.filter((object) => !isDefaultRole(object));
        const decisions = await Promise.all(page.map((object) => auditor.judge(kind, object)));
        const own = decisions.map((decision) => ({
          ...decision,
          passed: owners.ownPasses(decision.object, decision.passed),
          violations: owners.own(decision.object, decision.violations, ({ rule, code }) => `${rule}/${code}`),
        }));
        for (const decision of own) tally.add(decision);
        const faulty = own.filter(
          ({ violations, excused, failures }) => [...violations, ...excused, ...failures].length > 0,
        );
        for (const { violations, failures } of faulty) problems += violations.length + failures.length;
        for (const { object, judged } of decisions) if (judged) custom.noteOwnerOf(object);
        report.objects += page.length;
        const unjudged = decisions.filter(({ judged }) => !judged).length;
        if (unjudged > 0) report.unjudged[nameOf(kind)] = (report.unjudged[nameOf(kind)] ?? 0) + unjudged;
        report.results.push(...faulty.map((decision) => resultOf(decision)));
        progress?.(resourceName(kind), report.objects);
      }
    } catch (error) {
      report.errors.push({ message: `cannot list ${resourceName(kind)}: ${messageOf(error)}` });
    }
  }
  report.objects += custom.all.length;
  Object.assign(report.unjudged, countByKind(custom.all));
  return { ...report, rules: tally.rows, passed: problems + report.errors.length === 0 };
}

const nameOf = (kind: Resource) => groupKindOf({ apiVersion: apiVersionOf(kind), kind: kind.kind });

/** What a replica would hold now. */
export async function readState(
  client: KubeClient,
  { lookups, scopeKinds, rules, features }: LoadedRuleSet,
): Promise<State> {
  const kinds = distinctLookups([...lookups, ...scopeKinds, ...rules.flatMap(({ liveLookups }) => liveLookups)]);
  const objects = await Promise.all(kinds.map((kind) => listStored(client, kind, selectionOf(kind))));
  return stateOf(objects.flat(), await Promise.all(features.flatMap(({ state }) => state?.read(client) ?? [])));
}
