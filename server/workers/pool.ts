// Decides which worker runs each call of a module's rule, and what becomes of the calls of one that ends.
import { randomInt } from "node:crypto";
import { EventEmitter } from "node:events";
import { crc32 } from "node:zlib";
import type { Config } from "../config/schema.ts";
import type { ActiveRule, Call, Outcome } from "../engine/active-rule.ts";
import { stalled, type Description } from "./protocol.ts";
import { Suspects } from "./suspects.ts";
import { TICK } from "./time-budget.ts";
import { WorkerSet, type Role } from "./worker-set.ts";
import { RuleWorker, type Ending, type PendingCall, type WorkerEvents } from "./worker.ts";

export const FAULTS = ["stall", "memory", "leak", "crash", "slow", "stray-error"] as const;

export interface Incident {
  cause: (typeof FAULTS)[number];
  rule?: string;
  namespace?: string;
  reason: string;
  /** Whether a worker had to be replaced. */
  isRestart: boolean;
}

interface OpenCall extends PendingCall {
  resolve(outcome: Outcome): void;
}

export class WorkerPool extends EventEmitter<{ incident: [Incident] }> {
  /** The modules' rules, each of which runs in this pool. */
  readonly rules: readonly ActiveRule[];
  readonly #config: Config;
  readonly #compiled: Description["compiled"];
  readonly #workers = new WorkerSet((role) => this.#start(role));
  readonly #open = new Map<number, OpenCall>();
  readonly #suspects: Suspects;
  /** So that no tenant can pick a name that counts as another's. */
  readonly #seed = randomInt(2 ** 32);
  #timer?: NodeJS.Timeout;
  #lastId = 0;
  #lastTenant = { name: "", hash: 0 };
  #isWarm = false;

  constructor(config: Config, { rules, compiled }: Description) {
    super();
    this.#config = config;
    this.#compiled = compiled;
    this.#suspects = new Suspects(rules);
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
      const open = { id, rule, tenant: this.#tenantOf(rule, call), call, resolve, worker: undefined };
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
    if (this.#suspects.has(call)) {
      call.worker = undefined;
      this.#suspects.enqueue(call);
      return this.#giveSuspectsATurn();
    }
    this.#workers.forRule(this.#nameOf(call.rule) ?? "").send(call);
  }

  /** One suspect at a time, so that a stall there ends nobody else's calls. */
  #giveSuspectsATurn(): void {
    while (!this.#workers.get("suspects")?.calls.size) {
      const calls = this.#suspects.nextTurn();
      if (!calls) return;
      for (const call of calls) if (this.#open.has(call.id)) this.#workers.ensure("suspects").send(call);
    }
  }

  #start(role: Role): RuleWorker {
    this.#timer ??= setInterval(() => this.#tick(), TICK).unref();
    const data = { config: this.#config, compiled: this.#compiled, sharesTime: role !== "suspects" };
    return new RuleWorker(data, this.#events);
  }

  #tick(): void {
    for (const worker of this.#workers.values()) worker.tick();
    for (const call of this.#open.values()) {
      if (call.call.review.deadline.remaining() > 0) continue;
      const hasWaited = this.#suspects.has(call) && !call.worker?.isLoaded;
      this.#fail(
        call,
        hasWaited ? "other writes from this namespace have stalled it" : "it did not answer by the deadline",
      );
    }
    if (this.#open.size === 0) this.#timer?.unref();

    this.#suspects.forgetOld();
    if (this.#suspects.isEmpty) this.#workers.stopIfIdle("suspects");
    if (this.#isWarm) this.#workers.startMissing();
  }

  readonly #events: WorkerEvents = {
    answered: (call, outcome) => this.#settle(call, outcome),
    handedBack: (call) => {
      const reason = "it has used more than its time budget on one namespace's writes";
      if (!this.#suspects.has(call)) this.#report({ cause: "slow", reason, isRestart: false }, call.rule, call);
      this.#suspects.add(call);
      this.#dispatch(call);
    },
    strayError: (rule, reason) => this.#report({ cause: "stray-error", reason, isRestart: false }, rule),
    ended: (worker, ending) => this.#recover(worker, ending),
  };

  #recover(worker: RuleWorker, ending: Ending): void {
    const role = this.#workers.remove(worker);
    const { cause } = ending;
    const reason = this.#reasonFor(ending);
    if (!worker.isLoaded) {
      for (const call of worker.calls.values()) this.#fail(call, `its worker did not start: ${reason}`);
      return this.#report({ cause, reason, isRestart: true });
    }

    const culprit = worker.calls.get(ending.call);
    this.#report({ cause, reason, isRestart: true }, ending.rule, culprit);
    const name = this.#nameOf(ending.rule);
    if (name) {
      this.#suspects.add(ending);
      this.#workers.isolate(name);
    }
    // After a leak, the last call gets another try, in a worker where it is alone.
    if (culprit && (cause !== "leak" || role === "suspects")) this.#fail(culprit, reason);

    // The same tenant may have set off other rules too, so its calls wait until the others' are answered.
    const again = (isTenants: boolean) => {
      for (const call of worker.calls.values()) {
        if ((call.tenant === ending.tenant) === isTenants && this.#open.has(call.id)) this.#dispatch(call);
      }
    };
    again(false);
    setTimeout(() => again(true), 2 * TICK);
    this.#giveSuspectsATurn();
  }

  #reasonFor({ cause, detail = "" }: Ending): string {
    const { timeBudget, memoryLimit } = this.#config.workers;
    if (cause === "crash") return detail;
    return cause === "stall" ? stalled(timeBudget) : `it used more than ${memoryLimit}Mi of memory, and was stopped`;
  }

  #nameOf(rule: number): string | undefined {
    return this.rules[rule]?.name;
  }

  #report(incident: Incident, rule = -1, call?: PendingCall): void {
    this.emit("incident", { ...incident, rule: this.#nameOf(rule), namespace: call?.call.review.request.namespace });
  }

  #fail(call: PendingCall, reason: string): void {
    this.#settle(call, { ms: 0, failure: { reason } });
  }

  #settle({ id, worker }: PendingCall, outcome: Outcome): void {
    this.#open.get(id)?.resolve(outcome);
    this.#open.delete(id);
    worker?.calls.delete(id);
    if (!this.#suspects.isEmpty) this.#giveSuspectsATurn();
  }
}
