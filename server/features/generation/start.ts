// Starts the background rules of one generation of a policy.
import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { Remark } from "../../entries/entry.ts";
import { ANY } from "../../entries/wildcard.ts";
import type { Discovery, Served } from "../../kube/discovery.ts";
import {
  distinctKinds,
  isKind,
  resourceName,
  splitApiVersion,
  type RawObject,
  type Resource,
} from "../../kube/object.ts";
import type { Deleting, Generating, Mutating } from "../policies/background.ts";
import { spelledOut } from "../policies/cluster/matches.ts";
import type { Wanted } from "../policies/cluster/wanted.ts";
import { POLICY_KINDS } from "../policies/kinds.ts";
import type { BackgroundRule } from "../policies/policy.ts";
import { runSchedule } from "./cleanup/scheduled.ts";
import { confirmPolicy, crdOf } from "./confirm.ts";
import { generatorOnce } from "./generate/once.ts";
import { Synchronizer } from "./generate/synchronize.ts";
import { generationOf, type Job, type Shared } from "./job.ts";
import { mutator } from "./mutate.ts";
import { isAfter, RuleRecord, type Moment } from "./records.ts";
import { Tally } from "./tally.ts";
import type { Term } from "./term.ts";
import { watchedKinds } from "./triggers/kinds.ts";
import { TriggeredRun } from "./triggers/run.ts";
import { toSeen } from "./watches.ts";

export interface Running {
  runs: TriggeredRun[];
  stop: () => Promise<unknown>;
}

interface Starting {
  wanted: Wanted;
  rules: BackgroundRule[];
  obstacle: Remark | undefined;
  worldsOf: (until: AbortSignal) => Job["worldFor"];
}

export async function startPolicy(
  term: Term,
  shared: Shared,
  starting: Starting,
  parent: AbortSignal,
): Promise<Running> {
  const { client, installation } = shared;
  const { records, metrics, firstStart, board } = term;
  const { wanted, rules, obstacle, worldsOf } = starting;
  const { spec: _, ...policy } = wanted.object;
  const policyKind = kindOf(policy);
  const { writtenAt: at, resourceVersion } = toSeen(
    await confirmPolicy({ client, policy, policyKind, signal: parent }),
  );

  const running = new AbortController();
  const { signal } = running;
  setMaxListeners(0, signal);
  const tally = new Tally(shared, metrics, policy, signal);
  const own = { policy, policyKind, policyWritten: { at, resourceVersion }, tenant: policy.metadata?.namespace };
  const jobs = rules.map((rule): Job => ({ ...shared, ...own, rule, worldFor: worldsOf(signal), tally, signal }));
  const scheduled = jobs.filter((job): job is Job<Deleting> => job.rule.background.does === "delete");
  const triggered = jobs
    .filter((job): job is Job<Generating | Mutating> => job.rule.background.does !== "delete")
    .map((job) => {
      const id = recordIdOf(policy, job.rule.name);
      const record = records.get(id) ?? new RuleRecord(client, installation, id);
      records.set(id, record);
      return { job, record };
    });
  try {
    // This is stored even if the policy cannot run yet, so that the triggers which come meanwhile count once it can.
    for (const { job, record } of triggered) await writeHead(job, record, firstStart);
  } catch (error) {
    running.abort();
    throw error;
  }

  if (obstacle) tally.failed("start", new Error(obstacle.message));
  const runs = obstacle ? [] : triggered.map(({ job, record }) => triggeredRun(job, record));
  const work = Promise.all([...runs.map((run) => run.run()), ...(obstacle ? [] : scheduled).map(runSchedule)]);
  void Promise.all(runs.map(({ loaded }) => loaded)).then(() => signal.aborted || board.report(wanted, obstacle));
  return { runs, stop: () => (running.abort(), work) };
}

/** With each wildcard turned into the kinds that it reaches. */
export function withoutWildcards(rule: BackgroundRule, api: Discovery): BackgroundRule {
  const verb = rule.background.does === "delete" ? "delete" : "watch";
  const isWanted = ({ verbs, subresource }: Served) => subresource !== undefined || verbs.includes(verb);
  return {
    ...rule,
    match: rule.match.flatMap((one) => (one.resource.plural === ANY ? spelledOut([one], api, isWanted) : one)),
  };
}

/** By name and not by UID, so that a policy which is applied again to a new CRD knows what it has made. */
export function recordIdOf({ kind, metadata }: RawObject, rule: string): string {
  const names = JSON.stringify([kind, metadata?.namespace, metadata?.name, rule]);
  return createHash("sha256").update(names).digest("hex").slice(0, 20);
}

/** Fixes from when writes are triggers. It is stored before the policy is Ready. */
async function writeHead(job: Job<Generating | Mutating>, record: RuleRecord, firstStart: Moment): Promise<void> {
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

function triggeredRun(job: Job<Generating | Mutating>, record: RuleRecord): TriggeredRun {
  const { background } = job.rule;
  return new TriggeredRun(job, record, (wake) => {
    if (background.does === "mutate") return mutator(job as Job<Mutating>, record);
    const generating = job as Job<Generating>;
    return background.synchronize ? new Synchronizer(generating, record, wake) : generatorOnce(generating, record);
  });
}

function kindOf(policy: RawObject): Resource {
  const kind = POLICY_KINDS.find((one) => isKind(policy, one)) as Resource;
  return { ...kind, versions: [splitApiVersion(policy.apiVersion ?? "").version] };
}
