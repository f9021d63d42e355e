// The Policy Working Group's reports, which Policy Reporter and other dashboards read.
import { isDeepStrictEqual } from "node:util";
import { FIELD_MANAGER } from "../../config/installation.ts";
import { keyOf, resource, type RawObject, type Resource } from "../../kube/object.ts";
import type { ControllerContext } from "../duty.ts";
import { contentOf, SOURCE } from "./report-content.ts";
import { noResults } from "./results.ts";
import type { Sweep } from "./sweep.ts";
import type { Write } from "./writes.ts";

const POLICY_REPORTS = resource("wgpolicyk8s.io/v1alpha2", "PolicyReport");
const CLUSTER_POLICY_REPORTS = resource("wgpolicyk8s.io/v1alpha2", "ClusterPolicyReport", { clusterScoped: true });

const MANAGED_BY = "app.kubernetes.io/managed-by";

/** Names the kinds that the audit could not finish, so that a report without their results is not read as clean. */
const INCOMPLETE_ANNOTATION = "gatehouse.dev/incomplete";

/**
 * Keeps one report for each namespace that has results, and one for the cluster, where their kinds are served.
 * They have the installation's name, which keeps them apart from another's.
 */
export async function publishReports(
  { client, installation: { name } }: ControllerContext,
  { results, forbidden, failed }: Sweep,
  write: Write,
  signal: AbortSignal,
): Promise<void> {
  const missing = [...forbidden, ...failed.keys()];
  const annotations = missing.length > 0 ? { [INCOMPLETE_ANNOTATION]: missing.join(",") } : undefined;

  async function publish(kind: Resource): Promise<void> {
    if (!(await client.served(kind, signal))) return;
    const named = { fieldSelector: `metadata.name=${name}`, signal };
    const stored = new Map((await client.list(kind, named)).map((report) => [report.metadata?.namespace, report]));
    const found = [...results.namespaces.keys()].filter((namespace) => kind.namespaced === (namespace !== undefined));
    // With no results at all, only the cluster's report can say that the audit is incomplete.
    if (annotations && !kind.namespaced) found.push(undefined);

    for (const namespace of new Set([...found, ...stored.keys()])) {
      const [within, old] = [results.namespaces.get(namespace), stored.get(namespace)];
      if (old && old.metadata?.labels?.[MANAGED_BY] !== SOURCE) {
        const taken = new Error(`another tool's report is named ${keyOf(old.metadata)}`);
        if (within) await write(kind.kind, () => Promise.reject(taken));
        continue;
      }
      const { resourceVersion } = old?.metadata ?? {};
      const metadata = { name, namespace, resourceVersion, labels: { [MANAGED_BY]: SOURCE }, annotations };
      const scope = namespace && { apiVersion: "v1", kind: "Namespace", name: namespace };
      const report = { metadata, scope, ...contentOf(within ?? noResults(), results.headings, old) };
      if (!within && !annotations) await write(kind.kind, () => client.delete(kind, metadata, { signal }));
      else if (!isSame(report, old))
        await write(kind.kind, () => client.apply(kind, report, FIELD_MANAGER, { signal }));
    }
  }

  for (const kind of [POLICY_REPORTS, CLUSTER_POLICY_REPORTS]) await write(kind.kind, () => publish(kind));
}

function isSame(report: RawObject, stored: RawObject = {}): boolean {
  // As it is read back, with no undefined fields.
  const partsOf = ({ metadata, scope, summary, results }: RawObject): unknown =>
    JSON.parse(JSON.stringify([metadata?.annotations?.[INCOMPLETE_ANNOTATION], scope, summary, results]));
  return isDeepStrictEqual(partsOf(report), partsOf(stored));
}
