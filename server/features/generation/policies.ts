// Keeps one job running for each background rule of the cluster's policies.
import { setMaxListeners } from "node:events";
import type { Remark } from "../../entries/entry.ts";
import { Discovery } from "../../kube/discovery.ts";
import { isKind, splitApiVersion, type RawObject, type Resource } from "../../kube/object.ts";
import { WorkQueue } from "../../kube/queue.ts";
import { messageOf } from "../../support/errors.ts";
import { SECOND, withDeadline } from "../../support/time.ts";
import { hasBackgroundRules, type Deleting, type Generating, type Mutating } from "../policies/background.ts";
import { spelledOut } from "../policies/cluster/matches.ts";
import { prepare } from "../policies/cluster/prepare.ts";
import { fault } from "../policies/cluster/revisions.ts";
import { wantedIn, type Wanted } from "../policies/cluster/wanted.ts";
import { POLICY_KINDS } from "../policies/kinds.ts";
import type { Policy } from "../policies/policy.ts";
import { lacking } from "./check.ts";
import { runSchedule } from "./cleanup/scheduled.ts";
import { clearAway, type LastSeen } from "./generate/leftovers.ts";
import type { Job, Shared } from "./job.ts";
import { OwnWrites } from "./own-writes.ts";
import { RuleRecord } from "./records.ts";
import { collectRequests } from "./requests/collect.ts";
import { asRbacRules, controllerNeeds } from "./rights.ts";
import { Stale } from "./stale.ts";
import { recordIdOf, triggeredRun, writeHead } from "./start.ts";
import { Tally } from "./tally.ts";
import type { Term } from "./term.ts";
import type { TriggeredRun } from "./triggers/run.ts";
import { toSeen, Watches } from "./watches.ts";
import { backgroundWorlds } from "./worlds.ts";

/** How soon a right that was missing is noticed, and one that was taken away. */
const RECHECK = { missing: 3 * SECOND, held: 60 * SECOND };

interface Running {
  /** Differs whenever its jobs would. */
  signature: string;
  runs: TriggeredRun[];
  stop(): Promise<unknown>;
}

export class Policies {
  readonly #term: Term;
  readonly #shared: Shared;
  readonly #worldsOf: ReturnType<typeof backgroundWorlds>;
  /** Of policies' names, and of the records that may be left over from them. */
  readonly #queue: WorkQueue;
  readonly #wanted = new Map<string, Wanted>();
  readonly #running = new Map<string, Running>();
  readonly #lastSeen = new Map<string, LastSeen>();
  readonly #unsettled = new Set<string>();

  constructor(term: Term) {
    const { client, log } = term.context;
    const api = new Discovery(client, () => this.wake());
    this.#term = term;
    this.#shared = { ...term.context, api, watches: new Watches(client, log), ownWrites: new OwnWrites() };
    this.#worldsOf = backgroundWorlds(this.#shared);
    this.#queue = new WorkQueue({
      workers: 8,
      handle: (name, signal) => this.#update(name, signal).finally(() => this.#unsettled.delete(name)),
      namespaceOf: (name) => name.split(" ")[1] ?? "",
      onError: (policy, error) =>
        log[error instanceof Stale ? "debug" : "warn"]({ policy, error: messageOf(error) }, "will try again"),
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    const { api, log } = this.#shared;
    await api.refresh(signal);
    for (const { head } of this.#term.records.values())
      if (head) this.#queue.add(nameOf(head.policy.kind.kind, head.policy));
    const takers = {
      runs: () => [...this.#running.values()].flatMap(({ runs }) => runs),
      isSettled: () => this.#unsettled.size === 0,
    };
    const collecting = collectRequests(this.#shared, this.#term.metrics, takers, signal);
    await Promise.all([api.run(log, signal), this.#queue.run(signal), collecting]);
    await Promise.all([...this.#running.values()].map((one) => one.stop()));
    // So that an orderly change of leader repeats nothing.
    const saveAll = (bound: AbortSignal) =>
      Promise.allSettled([...this.#term.records.values()].map((one) => one.save(bound)));
    await withDeadline(2 * SECOND, undefined, saveAll);
  }

  /** The policies of that namespace may have changed, or with none given any may have. */
  wake(namespace?: string): void {
    const { stored, context } = this.#term;
    const former = [...this.#wanted].filter(
      ([, { object }]) => namespace === undefined || (object.metadata?.namespace ?? "") === namespace,
    );
    const all = (namespace === undefined ? stored.namespaces : [namespace]).flatMap((one) =>
      wantedIn(one, stored, context.config),
    );
    const inputsBefore = new Map(former.map(([name, { inputs }]) => [name, inputs]));
    for (const [name] of former) this.#wanted.delete(name);
    for (const wanted of all) {
      const { kind = "", metadata = {} } = wanted.object;
      const name = nameOf(kind, metadata);
      // One that has lost its last such rule still has a record to clear away.
      if (!hasBackgroundRules(wanted.object) && !wanted.pastQuota && this.#recordsOf(name).length === 0) continue;
      this.#wanted.set(name, wanted);
      this.#lastSeen.set(name, { uid: metadata.uid, generation: metadata.generation, lacksRule: false });
      if (namespace === undefined || inputsBefore.get(name) !== wanted.inputs) this.#add(name);
    }
    for (const [name] of former) if (!this.#wanted.has(name)) this.#add(name);
  }

  #add(name: string): void {
    // A tenant's edits must not hold up the requests that others wait for.
    if (!name.split(" ")[1]) this.#unsettled.add(name);
    this.#queue.add(name);
  }

  #recordsOf(name: string): RuleRecord[] {
    return [...this.#term.records.values()].filter(
      ({ head }) => head && nameOf(head.policy.kind.kind, head.policy) === name,
    );
  }

  async #update(name: string, signal: AbortSignal): Promise<number | void> {
    const { api, config } = this.#shared;
    const wanted = this.#wanted.get(name);
    const policy = wanted && !wanted.pastQuota ? prepare(wanted.object, api, config, wanted.related) : undefined;
    if (!wanted || !policy || policy.errors.length > 0) {
      await this.#stop(name);
      // The replicas say what is wrong with it. What it has made stays as it is.
      if (wanted) return this.#term.board.report(wanted);
      await this.#clearAway(name, [], signal);
      return void this.#lastSeen.delete(name);
    }

    const remark = await this.#obstacleTo(policy, signal);
    const signature = JSON.stringify([
      wanted.inputs,
      remark,
      policy.background.map((rule) => [this.#matchOf(rule), rule.background]),
    ]);
    if (this.#running.get(name)?.signature !== signature) {
      await this.#stop(name);
      this.#running.set(name, await this.#start(wanted, policy, remark, signature, signal));
    }
    this.#unsettled.delete(name);
    await this.#clearAway(
      name,
      policy.background.map((rule) => recordIdOf(wanted.object, rule.name)),
      signal,
      wanted.object,
    );
    return policy.background.length === 0 ? undefined : RECHECK[remark ? "missing" : "held"];
  }

  async #obstacleTo(policy: Policy, signal: AbortSignal): Promise<Remark | undefined> {
    const { client, api, installation } = this.#shared;
    const writes = policy.background.flatMap(({ background }) =>
      background.does === "delete" ? [] : background.writes,
    );
    const unserved = writes.find(({ kind }) => !api.find(kind.group, kind.plural));
    if (unserved) return fault("NotServed", `${unserved.field}: The cluster does not serve ${unserved.kind.kind} yet.`);
    // A lookup of a computed kind fails when it is made, if at all.
    const needs = controllerNeeds(policy).filter(
      ({ resource, verb }) => resource !== "*" || verb === "watch" || verb === "delete",
    );
    const missing = asRbacRules(await lacking(client, needs, undefined, signal)).map(
      ({ apiGroups, resources, verbs }) =>
        `{apiGroups: ["${apiGroups.join()}"], resources: [${resources.join().replace("*", '"*"')}], verbs: [${verbs.join(", ")}]}`,
    );
    const account = `${installation.namespace}/${installation.controller}`;
    return missing.length > 0
      ? fault("MissingRight", `Add to a role of the service account ${account}: ${missing.join(", ")}`)
      : undefined;
  }

  /** With each wildcard turned into the kinds that it reaches. */
  #matchOf({ match, background }: Policy["background"][number]) {
    const verb = background.does === "delete" ? "delete" : "watch";
    return match.flatMap((one) =>
      one.resource.plural === "*"
        ? spelledOut([one], this.#shared.api, ({ verbs, subresource }) => Boolean(subresource) || verbs.includes(verb))
        : one,
    );
  }

  async #start(
    wanted: Wanted,
    policy: Policy,
    obstacle: Remark | undefined,
    signature: string,
    parent: AbortSignal,
  ): Promise<Running> {
    const { client, installation } = this.#shared;
    const { records, metrics, firstStart } = this.#term;
    const { spec: _, ...object } = wanted.object;
    const policyKind = kindOf(object);
    const stored = await client.get(policyKind, object.metadata ?? {}, { signal: parent });
    const { uid, generation } = stored?.metadata ?? {};
    if (!stored || uid !== object.metadata?.uid || generation !== object.metadata?.generation)
      throw new Stale("the policy has changed");
    const { writtenAt: at, resourceVersion } = toSeen(stored);

    const running = new AbortController();
    const { signal } = running;
    setMaxListeners(0, signal);
    const tally = new Tally(this.#shared, metrics, object, signal);
    const common = {
      ...this.#shared,
      policy: object,
      policyKind,
      policyWritten: { at, resourceVersion },
      tenant: policy.namespace,
      tally,
      signal,
    };
    const worldFor = this.#worldsOf(policy, signal);
    const jobs: Job[] = policy.background.map((rule) => ({
      ...common,
      worldFor,
      rule: { ...rule, match: this.#matchOf(rule) },
    }));
    const triggered = jobs
      .filter((job): job is Job<Generating | Mutating> => job.rule.background.does !== "delete")
      .map((job) => {
        const id = recordIdOf(object, job.rule.name);
        records.set(id, records.get(id) ?? new RuleRecord(client, installation, id));
        return { job, record: records.get(id) as RuleRecord };
      });
    try {
      // Even if it cannot run yet, so that the triggers of the meantime count once it can.
      for (const { job, record } of triggered) await writeHead(job, record, firstStart);
    } catch (error) {
      running.abort();
      throw error;
    }

    if (obstacle) tally.failed("start", new Error(obstacle.message));
    const runs = obstacle ? [] : triggered.map(({ job, record }) => triggeredRun(job, record));
    const scheduled = jobs.filter((job): job is Job<Deleting> => !obstacle && job.rule.background.does === "delete");
    const work = Promise.all([...runs.map((run) => run.run()), ...scheduled.map(runSchedule)]);
    void Promise.all(runs.map(({ loaded }) => loaded)).then(
      () => signal.aborted || this.#term.board.report(wanted, obstacle),
    );
    return { signature, runs, stop: () => (running.abort(), work) };
  }

  async #stop(name: string): Promise<void> {
    const running = this.#running.get(name);
    this.#running.delete(name);
    await running?.stop();
  }

  async #clearAway(name: string, keptIds: string[], signal: AbortSignal, policy?: RawObject): Promise<void> {
    const { records, metrics } = this.#term;
    const { uid, generation } = policy?.metadata ?? {};
    const last = policy ? { uid, generation, lacksRule: true } : this.#lastSeen.get(name);
    for (const record of this.#recordsOf(name).filter(({ id }) => !keptIds.includes(id))) {
      if (await clearAway({ ...this.#shared, metrics }, record, last, signal)) records.delete(record.id);
    }
  }
}

const nameOf = (kind: string, { namespace = "", name }: { namespace?: string; name?: string }) =>
  `${kind} ${namespace} ${name}`;

function kindOf(policy: RawObject): Resource {
  const kind = POLICY_KINDS.find((one) => isKind(policy, one)) as Resource;
  return { ...kind, versions: [splitApiVersion(policy.apiVersion ?? "").version] };
}
