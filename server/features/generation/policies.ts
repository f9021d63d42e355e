// Keeps the background rules of the cluster's policies running, each at its latest generation.
import { Discovery } from "../../kube/discovery.ts";
import type { RawObject } from "../../kube/object.ts";
import { WorkQueue } from "../../kube/queue.ts";
import { messageOf } from "../../support/errors.ts";
import { SECOND, withDeadline } from "../../support/time.ts";
import { hasBackgroundRules } from "../policies/background.ts";
import { prepare } from "../policies/cluster/prepare.ts";
import { wantedIn, type Wanted } from "../policies/cluster/wanted.ts";
import { clearAway, type LastSeen } from "./generate/leftovers.ts";
import type { Shared } from "./job.ts";
import { obstacleTo } from "./obstacle.ts";
import { OwnWrites } from "./own-writes.ts";
import type { RuleRecord } from "./records.ts";
import { collectRequests } from "./requests/collect.ts";
import { Stale } from "./stale.ts";
import { recordIdOf, startPolicy, withoutWildcards, type Running } from "./start.ts";
import type { Term } from "./term.ts";
import { Watches } from "./watches.ts";
import { backgroundWorlds } from "./worlds.ts";

/** How soon a right that was missing is noticed, and one that was taken away. */
const RECHECK = { missing: 3 * SECOND, held: 60 * SECOND };

export class Policies {
  readonly #term: Term;
  readonly #shared: Shared;
  readonly #worldsOf: ReturnType<typeof backgroundWorlds>;
  /** Its keys are the names of policies, including deleted ones that have left a record behind. */
  readonly #queue: WorkQueue;
  readonly #wanted = new Map<string, Wanted>();
  /** The signature differs whenever the jobs would. */
  readonly #running = new Map<string, Running & { signature: string }>();
  readonly #lastSeen = new Map<string, LastSeen>();
  /** Those that are about to start or to stop. */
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
      namespaceOf: tenantOf,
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
      // A tenant's edits hold up only the requests of its own namespace.
      isSettled: (namespace = "") => ![...this.#unsettled].some((name) => ["", namespace].includes(tenantOf(name))),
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
    this.#unsettled.add(name);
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
      // The policy cannot run, and the replicas report why. What it has made stays as it is.
      if (wanted) return this.#term.board.report(wanted);
      await this.#clearAway(name, [], signal);
      return void this.#lastSeen.delete(name);
    }

    const obstacle = await obstacleTo(policy, this.#shared, signal);
    const rules = policy.background.map((rule) => withoutWildcards(rule, api));
    const signature = JSON.stringify([
      wanted.inputs,
      obstacle,
      rules.map(({ match, background }) => [match, background]),
    ]);
    if (this.#running.get(name)?.signature !== signature) {
      await this.#stop(name);
      const worldsOf = (until: AbortSignal) => this.#worldsOf(policy, until);
      const running = await startPolicy(this.#term, this.#shared, { wanted, rules, obstacle, worldsOf }, signal);
      this.#running.set(name, { ...running, signature });
    }
    this.#unsettled.delete(name);
    await this.#clearAway(
      name,
      policy.background.map((rule) => recordIdOf(wanted.object, rule.name)),
      signal,
      wanted.object,
    );
    return policy.background.length === 0 ? undefined : RECHECK[obstacle ? "missing" : "held"];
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

const tenantOf = (name: string) => name.split(" ")[1] ?? "";
