// Which worker has which job, and which to start next.
import { SECOND } from "../support/time.ts";
import type { Quarantine } from "./quarantine.ts";
import type { RuleWorker } from "./worker.ts";

/** Each takes some 15 MiB. More rules than this that have stalled share them. */
const MOST_ISOLATED_WORKERS = 4;

/** Between tries, while the modules will not load. */
const RESTART_DELAY = SECOND;

/** A worker runs most rules, or quarantined calls, or waits to replace another, or runs rules that have stalled. */
export type Role = "shared" | Quarantine["role"] | "spare" | `isolated-${number}`;

export class WorkerSet {
  /** By name, the rules that have moved to a worker of their own. */
  readonly isolated = new Map<string, Role>();
  readonly #workers = new Map<Role, RuleWorker>();
  readonly #start: (role: Role) => RuleWorker;
  #restartAt = 0;

  constructor(start: (role: Role) => RuleWorker) {
    this.#start = start;
  }

  get(role: Role): RuleWorker | undefined {
    return this.#workers.get(role);
  }

  values(): MapIterator<RuleWorker> {
    return this.#workers.values();
  }

  /** The worker with this job. If there is none, the spare takes it, or a new one. */
  ensure(role: Role): RuleWorker {
    const present = this.#workers.get(role);
    if (present) return present;
    // A quarantined tenant is likely to end its worker, and the spare must be there when the shared one ends.
    const spare = role === "tenant-quarantine" ? undefined : this.#workers.get("spare");
    if (spare) this.#workers.delete("spare");
    const worker = spare ?? this.#start(role);
    this.#workers.set(role, worker);
    return worker;
  }

  /** Where a rule runs: in the shared worker, until one of its own has loaded. */
  forRule(name: string): RuleWorker {
    const role = this.isolated.get(name);
    const own = role && this.#workers.get(role);
    return own?.isLoaded ? own : this.ensure("shared");
  }

  isolate(name: string): void {
    if (!this.isolated.has(name)) this.isolated.set(name, `isolated-${this.isolated.size % MOST_ISOLATED_WORKERS}`);
  }

  /** Forgets a worker that has ended, and returns the job that it had. */
  remove(worker: RuleWorker): Role | undefined {
    const [role] = [...this.#workers].find(([, one]) => one === worker) ?? [];
    if (role) this.#workers.delete(role);
    if (!worker.isLoaded) this.#restartAt = performance.now() + RESTART_DELAY;
    return role;
  }

  /** Gives a loaded spare the first vacant role. An isolated worker is last, since the shared one stands in for it. */
  promoteSpare(hasQuarantinedUsers: boolean): void {
    if (!this.#workers.get("spare")?.isLoaded) return;
    const wanted: Role[] = hasQuarantinedUsers ? ["shared", "user-quarantine"] : ["shared"];
    const vacant = [...wanted, ...this.isolated.values()].find((role) => !this.#workers.has(role));
    if (vacant) this.ensure(vacant);
  }

  /** Starts one worker at a time, since a start takes a core. */
  startSpare(): void {
    const isStarting = [...this.#workers].some(([role, worker]) => role !== "tenant-quarantine" && !worker.isLoaded);
    if (!isStarting && performance.now() >= this.#restartAt) this.ensure("spare");
  }

  stopIfIdle(role: Role): void {
    const worker = this.#workers.get(role);
    if (worker?.calls.size === 0 && this.#workers.delete(role)) void worker.stop();
  }

  async stop(): Promise<void> {
    const workers = [...this.#workers.values()];
    this.#workers.clear();
    await Promise.all(workers.map((worker) => worker.stop()));
  }
}
