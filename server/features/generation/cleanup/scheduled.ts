// Deletes what a policy matches, at the times of its schedule.
import pMap from "p-map";
import { exemptNamespaces } from "../../../config/schema.ts";
import { probeRequest } from "../../../entries/evidence.ts";
import { hasStatus } from "../../../kube/client.ts";
import { isNamespace } from "../../../kube/matching.ts";
import {
  distinctKinds,
  resourceName,
  timestampOf,
  titleOf,
  type RawObject,
  type Resource,
} from "../../../kube/object.ts";
import { memoized } from "../../../support/collections.ts";
import { MINUTE, pause } from "../../../support/time.ts";
import type { Deleting } from "../../policies/background.ts";
import { nextRun } from "../../policies/schedule.ts";
import type { World } from "../../policies/world.ts";
import { confirmPolicy } from "../confirm.ts";
import { workersFor, type Job } from "../job.ts";
import { judge, passed } from "../triggers/trigger.ts";

/** A new leader makes up for a run that it missed by up to this long. Any later would be off the schedule. */
const GRACE = 2 * MINUTE;

export async function runSchedule(job: Job<Deleting>): Promise<void> {
  const { rule, policyWritten, signal } = job;
  let last = Math.max(Date.now() - GRACE, policyWritten.at);
  while (!signal.aborted) {
    const due = nextRun(rule.background.schedule, last) ?? Infinity;
    // In steps, since the clock may be set meanwhile.
    while (!signal.aborted && Date.now() < due) await pause(Math.min(due - Date.now(), MINUTE), signal);
    if (signal.aborted) return;
    last = Date.now();
    await cleanUp(job);
  }
}

async function cleanUp(job: Job<Deleting>): Promise<void> {
  const { client, rule, policy, policyKind, tally, signal } = job;
  let deleted = 0;
  for (const kind of distinctKinds(rule.match.map(({ resource }) => resource))) {
    try {
      await cleanKind(job, kind, () => deleted++);
      tally.succeeded(resourceName(kind));
    } catch (error) {
      if (!signal.aborted) tally.failed(resourceName(kind), error);
    }
  }
  if (deleted === 0) return;
  const status = { lastExecutionTime: timestampOf(new Date()) };
  await client
    .patch(policyKind, policy.metadata ?? {}, "merge", { status }, { subresource: "status", signal })
    .catch((error: unknown) => job.log.debug({ err: error }, "could not write lastExecutionTime"));
}

async function cleanKind(job: Job<Deleting>, kind: Resource, onDeleted: () => void): Promise<void> {
  const { client, config, rule, tenant, tally, signal } = job;
  if (tenant && !kind.namespaced) return;
  const exempt = exemptNamespaces(config);
  let namespaceOf: World["namespace"] | undefined;
  const over = (world: World) => ({ ...world, namespace: (namespaceOf ??= memoized((name) => world.namespace(name))) });

  async function isDoomed(object: RawObject): Promise<boolean> {
    const { name = "", namespace = "", deletionTimestamp } = object.metadata ?? {};
    if (deletionTimestamp || exempt.includes(isNamespace(object) ? name : namespace)) return false;
    const request = { ...probeRequest({ resource: kind, operation: "CREATE", object }), userInfo: {}, dryRun: false };
    const verdict = await judge(job, [request], over);
    // One object that the policy cannot judge does not save the others.
    return passed(job, { ...verdict, hasLookedUp: false }) !== undefined;
  }

  /** Only as it was judged. One that has changed since is judged once more. */
  async function remove({ metadata }: RawObject, isLastTry = false): Promise<void> {
    const { name = "", namespace, uid, resourceVersion } = metadata ?? {};
    const query = { propagationPolicy: rule.background.propagationPolicy };
    try {
      await client.delete(kind, { name, namespace, uid, resourceVersion }, { query, signal });
      tally.did("Deleted", titleOf({ kind: kind.kind, metadata }));
      onDeleted();
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      const now = isLastTry ? undefined : await client.get(kind, { name, namespace }, { signal });
      if (now && (await isDoomed(now))) await remove(now, true);
    }
  }

  const doomed: RawObject[] = [];
  for await (const { items } of client.pages(kind, { namespace: tenant, signal })) {
    for (const object of items) {
      const { name, namespace, uid, resourceVersion } = object.metadata ?? {};
      if (await isDoomed(object)) doomed.push({ metadata: { name, namespace, uid, resourceVersion } });
    }
  }
  if (doomed.length > 0) await confirmPolicy(job);
  const errors: unknown[] = [];
  await pMap(doomed, (one) => remove(one).catch((error: unknown) => errors.push(error)), {
    concurrency: workersFor(job),
  });
  if (errors.length > 0) throw errors[0];
}
