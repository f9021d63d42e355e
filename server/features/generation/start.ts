// Starts one rule in the leader.
import { createHash } from "node:crypto";
import { distinctKinds, resourceName, type RawObject } from "../../kube/object.ts";
import type { Generating, Mutating } from "../policies/background.ts";
import { crdOf } from "./confirm.ts";
import { generatorOnce } from "./generate/once.ts";
import { Synchronizer } from "./generate/synchronize.ts";
import { generationOf, type Job } from "./job.ts";
import { mutator } from "./mutate.ts";
import { isAfter, type Moment, type RuleRecord } from "./records.ts";
import { watchedKinds } from "./triggers/kinds.ts";
import { TriggeredRun } from "./triggers/run.ts";

/** By name and not by UID, so that a policy which is applied again to a new CRD knows what it has made. */
export function recordIdOf({ kind, metadata }: RawObject, rule: string): string {
  const names = JSON.stringify([kind, metadata?.namespace, metadata?.name, rule]);
  return createHash("sha256").update(names).digest("hex").slice(0, 20);
}

/** Fixes from when writes are triggers. It is stored before the policy is Ready. */
export async function writeHead(
  job: Job<Generating | Mutating>,
  record: RuleRecord,
  firstStart: Moment,
): Promise<void> {
  const { client, api, policy, policyKind: kind, policyWritten, rule, signal } = job;
  const { name = "", namespace, uid = "" } = policy.metadata ?? {};
  const { background } = rule;
  const former = record.head;
  const known = former?.policy.uid === uid ? former.since : {};
  const now = isAfter(policyWritten, firstStart) ? policyWritten : firstStart;
  const generates = background.does === "generate" ? background : undefined;
  const written = [
    ...(former?.kinds ?? []),
    ...(generates?.synchronize ? generates.writes.map((one) => one.kind) : []),
  ];
  record.head = {
    policy: {
      kind,
      name,
      namespace,
      uid,
      generation: generationOf(job),
      crdUid: (await crdOf(client, kind, signal))?.metadata?.uid,
    },
    rule: rule.name,
    since: Object.fromEntries(
      watchedKinds(rule)
        .map(resourceName)
        .map((one) => [one, known[one] ?? now]),
    ),
    kinds: distinctKinds(written).filter(({ group, plural }) => api.find(group, plural)),
    deletesWithPolicy: generates !== undefined && generates.synchronize && !generates.orphansOnDelete,
  };
  await record.save(signal);
}

export function triggeredRun(job: Job<Generating | Mutating>, record: RuleRecord): TriggeredRun {
  const { background } = job.rule;
  return new TriggeredRun(job, record, (wake) => {
    if (background.does === "mutate") return mutator(job as Job<Mutating>, record);
    const generating = job as Job<Generating>;
    return background.synchronize ? new Synchronizer(generating, record, wake) : generatorOnce(generating, record);
  });
}
