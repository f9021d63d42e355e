// Decides which worker runs each call of a module's rule, and what becomes of the calls of one that ends.
import { randomInt } from "node:crypto";
import { EventEmitter } from "node:events";
import { crc32 } from "node:zlib";
import type { Config } from "../config/schema.ts";
import type { ActiveRule, Call, Outcome } from "../engine/active-rule.ts";
import { allowances, totalLimitFor } from "./memory-guard.ts";
import { stalled, type Description } from "./protocol.ts";
import { Quarantines, type Quarantine } from "./quarantine.ts";
import { TICK } from "./watchdog.ts";
import { WorkerSet, type Role } from "./worker-set.ts";
import { RuleWorker, type WorkerExit, type PendingCall, type WorkerEvents } from "./worker.ts";

export const FAULTS = ["stall", "memory", "leak", "crash", "slow", "stray-error"] as const;

export interface Incident {
  cause: (typeof FAULTS)[number];
  rule?: string;
  namespace?: string;
  reason: string;
  /** Whether a worker had to be replaced. */
  isRestart: boolean;
}

const STALLED_BY_OTHER_WRITES = {
  "tenant-quarantine": "other writes from this namespace have stalled it",
  "user-quarantine": "other writes by this user have stalled it",
};

interface OpenCall extends PendingCall {
  resolve(outcome: Outcome): void;
}

export class WorkerPool extends EventEmitter<{ incident: [Incident] }> {
  /** The modules' rules, each of which runs in this pool. */
  readonly rules: readonly ActiveRule[];
  readonly #config: Config;
  readonly #totalLimit: number;
  readonly #compiled: Description["compiled"];
  readonly #workers = new WorkerSet((role) => this.#start(role));
  #open = new Map<number, OpenCall>();
  readonly #quarantines: Quarantines;
  /** Random, so that no tenant can pick a namespace whose hash is another's. */
  readonly #seed = randomInt(2 ** 32);
  #timer?: NodeJS.Timeout;
  #lastId = 0;
  #lastTenant = { name: "", hash: 0 };
  #isWarm = false;

  constructor(config: Config, { rules, compiled }: Description) {
    super();
    this.#config = config;
    this.#totalLimit = totalLimitFor(config.workers.memoryLimit);
    this.#compiled = compiled;
    this.#quarantines = new Quarantines(rules);
    this.rules = rules.map((rule, index) => ({ ...rule, run: (call) => this.#run(index, call) }));
  }

  /** By name, the rules that have moved to a worker of their own. */
  get isolated(): ReadonlyMap<string, Role> {
    return this.#workers.isolated;
  }

  /** Starts the workers now, and keeps one in reserve. Otherwise one starts when it is first needed. */
  keepWarm(): void {
    this.#isWarm = true;
    if (this.rules.length > 0) this.#workers.ensure("shared");
  }

  /** Ends the workers. A later call starts one again. */
  async close(): Promise<void> {
    for (const call of this.#open.values()) this.#fail(call, "its worker was stopped");
    this.#isWarm = false;
    clearInterval(this.#timer);
    this.#timer = undefined;
    await this.#workers.stop();
  }

  #run(rule: number, call: Call): Promise<Outcome> {
    return new Promise((resolve) => {
      const id = (this.#lastId = (this.#lastId % 2 ** 30) + 1);
      const tenant = this.#tenantOf(rule, call);
      const open = { id, rule, tenant, user: ownUserOf(call), call, resolve, worker: undefined };
      this.#open.set(id, open);
      this.#dispatch(open);
      // The workers never keep the process alive, and the timer does so only while a call is open.
      if (this.#open.size === 1) this.#timer?.ref();
    });
  }

  /** A namespace; or, for an object that has none, a user. The API server gives a Namespace its own name. */
  #tenantOf(rule: number, { review: { request } }: Call): number {
    const name = (this.rules[rule]?.resource.namespaced && request.namespace) || `user ${request.userInfo?.username}`;
    if (name !== this.#lastTenant.name) this.#lastTenant = { name, hash: crc32(name, this.#seed) | 0 };
    return this.#lastTenant.hash;
  }

  #dispatch(call: PendingCall): void {
    const quarantine = this.#quarantines.of(call);
    if (!quarantine) return this.#workers.forRule(this.#nameOf(call.rule) ?? "").send(call);
    call.worker = undefined;
    quarantine.enqueue(call);
    this.#runNextIn(quarantine);
  }

  /** One tenant or user at a time, so that a stall there ends no other's calls. */
  #runNextIn(quarantine: Quarantine): void {
    while (!this.#workers.get(quarantine.role)?.calls.size) {
      const calls = quarantine.nextTurn();
      if (!calls) return;
      for (const call of calls.filter(({ id }) => this.#open.has(id))) {
        // Its tenant may have stalled the rule, or have been released, while it waited.
        if (this.#quarantines.of(call) === quarantine) this.#workers.ensure(quarantine.role).send(call);
        else this.#dispatch(call);
      }
    }
  }

  #runNextInQuarantines(): void {
    for (const quarantine of this.#quarantines.all) if (!quarantine.isEmpty) this.#runNextIn(quarantine);
  }

  #start(role: Role): RuleWorker {
    this.#timer ??= setInterval(() => this.#tick(), TICK).unref();
    const data = { config: this.#config, compiled: this.#compiled, sharesTime: !role.endsWith("quarantine") };
    return new RuleWorker(data, this.#events);
  }

  #tick(): void {
    this.#renewMaps();
    this.#watchWorkers();
    for (const call of this.#open.values()) {
      if (call.call && call.call.review.deadline.remaining() > 0) continue;
      const waitedIn = !call.worker?.isLoaded && this.#quarantines.of(call);
      this.#fail(call, waitedIn ? STALLED_BY_OTHER_WRITES[waitedIn.role] : "it did not answer by the deadline");
    }
    if (this.#open.size === 0) this.#timer?.unref();

    this.#quarantines.releaseExpired();
    for (const { isEmpty, role } of this.#quarantines.all) if (isEmpty) this.#workers.stopIfIdle(role);
    this.#workers.promoteSpare(!this.#quarantines.users.isEmpty);
    if (this.#isWarm) this.#workers.startSpare();
  }

  /** A busy Map that has grown old leaves its garbage in the old generation, which cost a replica 7% of its time. */
  #renewMaps(): void {
    this.#open = new Map(this.#open);
    for (const worker of this.#workers.values()) worker.calls = new Map(worker.calls);
  }

  #watchWorkers(): void {
    const workers = [...this.#workers.values()];
    const used = workers.map((worker) => worker.memory);
    const spare = this.#totalLimit - used.reduce((sum, one) => sum + one, 0);
    const allowed = allowances(used, this.#config.workers.memoryLimit, this.#totalLimit);
    for (const [index, worker] of workers.entries()) worker.tick({ allowance: allowed[index] ?? 0, spare });
  }

  readonly #events: WorkerEvents = {
    answered: (call, outcome) => this.#settle(call, outcome),
    handedBack: (call) => {
      const reason = "it has used more than its time budget on one namespace's writes";
      if (!this.#quarantines.of(call)) this.#report({ cause: "slow", reason, isRestart: false }, call.rule, call);
      this.#quarantines.add(call);
      this.#dispatch(call);
    },
    strayError: (rule, reason) => this.#report({ cause: "stray-error", reason, isRestart: false }, rule),
    ended: (worker, exit) => this.#recover(worker, exit),
  };

  #recover(worker: RuleWorker, exit: WorkerExit): void {
    const role = this.#workers.remove(worker);
    const { cause } = exit;
    const reason = this.#reasonFor(exit);
    if (!worker.isLoaded) {
      for (const call of worker.calls.values()) this.#fail(call, `its worker did not start: ${reason}`);
      return this.#report({ cause, reason, isRestart: true });
    }

    const callAtFault = worker.calls.get(exit.call);
    this.#report({ cause, reason, isRestart: true }, exit.rule, callAtFault);
    const name = this.#nameOf(exit.rule);
    if (name) {
      this.#quarantines.add({ ...exit, user: callAtFault?.user });
      this.#workers.isolate(name);
    }
    this.#workers.promoteSpare(!this.#quarantines.users.isEmpty);
    // After a leak, the last call gets another try, in a worker where it is alone.
    if (callAtFault && (cause !== "leak" || role === "tenant-quarantine")) this.#fail(callAtFault, reason);

    // The same tenant may have set off other rules too, so its calls wait until the others' are answered.
    const runAgain = (ofSameTenant: boolean) => {
      for (const call of worker.calls.values()) {
        if ((call.tenant === exit.tenant) === ofSameTenant && this.#open.has(call.id)) this.#dispatch(call);
      }
    };
    runAgain(false);
    setTimeout(() => runAgain(true), 2 * TICK);
    this.#runNextInQuarantines();
  }

  #reasonFor({ cause, detail = "", wasCrowded }: WorkerExit): string {
    const { timeBudget, memoryLimit } = this.#config.workers;
    if (cause === "crash") return detail;
    if (cause === "stall") return stalled(timeBudget);
    if (wasCrowded)
      return `the workers together used more than ${this.#totalLimit}Mi of memory, so its worker was stopped`;
    return `it used more than ${memoryLimit}Mi of memory, and was stopped`;
  }

  #nameOf(rule: number): string | undefined {
    return this.rules[rule]?.name;
  }

  #report(incident: Incident, rule = -1, call?: PendingCall): void {
    this.emit("incident", { ...incident, rule: this.#nameOf(rule), namespace: call?.call?.review.request.namespace });
  }

  #fail(call: PendingCall, reason: string): void {
    this.#settle(call, { ms: 0, failure: { reason } });
  }

  #settle(pending: PendingCall, outcome: Outcome): void {
    const { id, worker } = pending;
    pending.call = undefined;
    this.#open.get(id)?.resolve(outcome);
    this.#open.delete(id);
    worker?.calls.delete(id);
    this.#runNextInQuarantines();
  }
}

/** Kubernetes' own controllers write for every tenant, so a stall is never held against them. */
function ownUserOf({ review }: Call): string | undefined {
  const user = review.request.userInfo?.username;
  return user && /^system:(?!serviceaccount:(?!kube-system:))/.test(user) ? undefined : user;
}
