// Deletes what a synchronized rule no longer wants.
import { resourceName, titleOf } from "../../../kube/object.ts";
import { confirmPolicy, getOfServed, isKindStaying } from "../confirm.ts";
import type { Job } from "../job.ts";
import type { Entry } from "../records.ts";
import { Stale } from "../stale.ts";
import { watchedKinds } from "../triggers/kinds.ts";
import type { Trigger } from "../triggers/trigger.ts";
import { objectOf } from "../watches.ts";
import type { Owned } from "./downstream.ts";
import { mayBeDeleted, triggerOf } from "./objects.ts";

/** The version proves that the cache was right about this object. */
export async function remove({ client, tally, signal }: Job, { kind, seen }: Owned): Promise<void> {
  const object = objectOf(seen);
  if (seen.isGoing || !mayBeDeleted(object)) return;
  await client.delete(kind, seen, { signal, query: { propagationPolicy: "Background" } });
  tally.did("Deleted", titleOf(object));
}

/** False too if nothing says where to look for it, or if it went only because its whole kind is going. */
export async function isTriggerGone(job: Job, uid: string, trigger: Entry["trigger"] | undefined): Promise<boolean> {
  const { client, signal } = job;
  const [resource, namespace, name] = trigger ?? [];
  const kind = watchedKinds(job.rule).find((one) => resourceName(one) === resource);
  if (!kind || !name || (job.tenant && namespace !== job.tenant)) return false;
  const { metadata } = (await getOfServed(client, kind, { namespace, name }, signal)) ?? {};
  if (metadata?.uid === uid && !metadata.deletionTimestamp) return false;
  return isKindStaying(client, kind, { namespace, name }, signal);
}

/** For a trigger that no cache has, or that is `going`. */
export async function retireOwned(
  job: Job,
  uid: string,
  owned: ReadonlyMap<string, Owned>,
  entry: Entry | undefined,
  going?: Trigger,
): Promise<void> {
  // A Namespace takes its contents with it, and its Pods need their NetworkPolicy until then.
  const isInside = ({ seen }: Owned) => going?.kind.kind === "Namespace" && seen.namespace === going.seen.name;
  const doomed = [...owned.values()].filter((one) => !isInside(one) && mayBeDeleted(objectOf(one.seen)));
  const [first] = doomed;
  if (!first) return;
  const trigger = entry?.trigger ?? triggerOf(objectOf(first.seen));
  if (!watchedKinds(job.rule).some((kind) => resourceName(kind) === trigger?.[0])) return;
  if (!(await isTriggerGone(job, uid, trigger))) throw new Stale("the trigger is not known to be deleted");
  await confirmPolicy(job);
  for (const one of doomed) await remove(job, one);
}
