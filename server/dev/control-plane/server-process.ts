import { pause } from "../../support/time.ts";
import { exitError, launch, type Child, type Program } from "../child.ts";

/** etcd or kube-apiserver. Nothing can do without it, so an end that was not asked for is a failure. */
export class ServerProcess {
  /** Rejects if it ends by itself. */
  readonly failed: Promise<never>;
  readonly #program: Program;
  readonly #stopping: AbortSignal;
  #fail: (error: Error) => void = () => {};
  #child?: Child;

  constructor(program: Program, stopping: AbortSignal) {
    this.#program = program;
    this.#stopping = stopping;
    this.failed = new Promise((_, reject) => (this.#fail = reject));
  }

  start(): void {
    this.#stopping.throwIfAborted();
    const child = (this.#child = launch(this.#program));
    void child.exited.then((how) => {
      if (child === this.#child && !this.#stopping.aborted) this.#fail(exitError(this.#program, how));
    });
  }

  signal(name: NodeJS.Signals): void {
    if (this.#child) process.kill(this.#child.pid, name);
  }

  async restart(downFor: number): Promise<void> {
    await this.stop();
    await pause(downFor, this.#stopping);
    this.start();
  }

  async stop(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    await child?.stop();
  }
}
