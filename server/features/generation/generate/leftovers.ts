// What becomes of the objects and the record of a rule that is no more.
import pMap from "p-map";
import { resourceName, titleOf } from "../../../kube/object.ts";
import { crdOf, getOfServed } from "../confirm.ts";
import type { Shared } from "../job.ts";
import type { Metrics } from "../metrics.ts";
import type { Head, RuleRecord } from "../records.ts";
import { Stale } from "../stale.ts";
import { mayBeDeleted, selectorFor, sourceOf, triggerUidOf } from "./objects.ts";

/** The last of a policy that this leader has seen. */
export interface LastSeen {
  uid?: string;
  generation?: number;
  /** The policy exists and compiles, but no longer has the rule. */
  lacksRule: boolean;
}

/** Resolves to false if the policy only went with its CRD. The record then waits for it to be applied again. */
export async function clearAway(
  shared: Shared & { metrics: Metrics },
  record: RuleRecord,
  last: LastSeen | undefined,
  signal: AbortSignal,
) {
  const { client } = shared;
  const { head } = record;
  if (head) {
    const { kind, generation, crdUid } = head.policy;
    const isCrdStanding = async () => {
      const { metadata } = (await crdOf(client, kind, signal)) ?? {};
      return metadata !== undefined && metadata.uid === crdUid && !metadata.deletionTimestamp;
    };
    if (!(await isCrdStanding())) return false;
    const stored = await getOfServed(client, kind, head.policy, signal);
    const isKnown =
      last?.lacksRule && last.uid === stored?.metadata?.uid && last.generation === stored?.metadata?.generation;
    if (stored && !isKnown) throw new Stale("the policy is still there");
    if (!(await isCrdStanding())) return false;
    // An edit that was never acted on may have asked to orphan them.
    const missedEdit = !stored && last !== undefined && last.generation !== generation;
    if (head.deletesWithPolicy && !missedEdit) await deleteGenerated(shared, head, signal);
  }
  await record.remove(signal);
  return true;
}

async function deleteGenerated(
  { client, api, metrics, log }: Shared & { metrics: Metrics },
  head: Head,
  signal: AbortSignal,
) {
  const owner = { ...head.policy, rule: head.rule };
  for (const { group, plural } of head.kinds) {
    const kind = api.find(group, plural);
    if (!kind) continue;
    const all = await client.list(kind, { namespace: owner.namespace, labelSelector: selectorFor(owner), signal });
    // As in Kyverno, a clone outlives its policy.
    const doomed = all.filter((one) => triggerUidOf(one, owner) && mayBeDeleted(one) && sourceOf(one) === undefined);
    await pMap(
      doomed,
      async (object) => {
        const { name = "", namespace, uid } = object.metadata ?? {};
        await client.delete(kind, { name, namespace, uid }, { signal, query: { propagationPolicy: "Background" } });
        metrics.writes.inc({ action: "deleted" });
        log.info({ policy: owner.name, kind: resourceName(kind), object: titleOf(object) }, "deleted");
      },
      { concurrency: owner.namespace ? 2 : 16 },
    );
  }
}
