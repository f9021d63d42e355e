import { EventEmitter } from "node:events";
import { Agent, request } from "undici";
import { backoff, pause, SECOND, withDeadline } from "../../support/time.ts";
import { exitError, launch, type Child, type Program } from "../child.ts";
import { LOOPBACK } from "../ports.ts";

/** Fast, since a replica that drains must leave the forwarder well within its quiet period. */
const PROBE_INTERVAL = 100;

/** About what a kubelet takes to give up on a frozen pod: three probes that time out. */
const PROBE_TIMEOUT = 5 * SECOND;

/** A child that was killed is back at once, and one that cannot start does not take a whole core. */
const FIRST_RESTART = 200;
const LONGEST_RESTART = 5 * SECOND;

/** Does a kubelet's job for one process: follows its `/readyz`, and starts it again when it ends. */
export class Supervisor extends EventEmitter<{ change: []; crash: [how: string] }> {
  readonly program: Program;
  readonly metricsPort: number;
  readonly #stopping = new AbortController();
  #child?: Child;
  #readyPid?: number;
  #ready = false;
  #failures = 0;

  constructor(program: Program, metricsPort: number) {
    super();
    this.program = program;
    this.metricsPort = metricsPort;
  }

  /** After a restart, it changes only once the new process is ready. */
  get pid(): number | undefined {
    return this.#readyPid;
  }

  get ready(): boolean {
    return this.#ready && !this.terminating;
  }

  get terminating(): boolean {
    return this.#stopping.signal.aborted;
  }

  /** Resolves once the process is ready. If it ends before that, it is not started again, and this rejects. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      const fail = (how: string) => {
        this.#stopping.abort();
        reject(exitError(this.program, how));
      };
      this.once("crash", fail).once("change", () => {
        this.off("crash", fail);
        if (this.ready) resolve();
        else reject(new Error(`${this.program.name} was stopped before it was ready; see ${this.program.log}`));
      });
      this.#keepRunning().catch(reject);
    });
  }

  async stop(grace?: number): Promise<void> {
    this.#stopping.abort();
    this.emit("change");
    await this.#child?.stop(grace);
  }

  async #keepRunning(): Promise<void> {
    while (!this.terminating) {
      const running = new AbortController();
      this.#child = launch(this.program);
      void this.#followReadiness(running.signal);
      const how = await this.#child.exited;
      running.abort();
      this.#setReady(false);
      if (this.terminating) return;
      this.emit("crash", how);
      await pause(backoff(this.#failures++, FIRST_RESTART, LONGEST_RESTART), this.#stopping.signal);
    }
  }

  async #followReadiness(running: AbortSignal): Promise<void> {
    const dispatcher = new Agent();
    const probe = async (signal: AbortSignal) => {
      const url = `http://${LOOPBACK}:${this.metricsPort}/readyz`;
      const { statusCode, body } = await request(url, { dispatcher, signal });
      await body.dump();
      return statusCode === 200;
    };
    while (!running.aborted) {
      const ready = await withDeadline(PROBE_TIMEOUT, running, probe).catch(() => false);
      if (!running.aborted) this.#setReady(ready);
      await pause(PROBE_INTERVAL, running);
    }
    await dispatcher.destroy();
  }

  #setReady(ready: boolean): void {
    if (ready === this.#ready) return;
    this.#ready = ready;
    if (ready) {
      this.#readyPid = this.#child?.pid;
      this.#failures = 0;
    }
    this.emit("change");
  }
}
