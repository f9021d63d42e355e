export interface DrainTimes {
  /** Close once no call has come for this long: by then endpoints have updated and busy connections have closed. */
  quiet: number;
  /** Close after this long regardless. It must fit in the pod's grace period. */
  ceiling: number;
}

/** Keeps a stopping replica serving until the API server has stopped calling it. */
export class Drain {
  readonly #times: DrainTimes;
  #quietTimer?: NodeJS.Timeout;

  constructor(times: DrainTimes) {
    this.#times = times;
  }

  get started(): boolean {
    return this.#quietTimer !== undefined;
  }

  /** Restarts the quiet period. */
  noteCall(): void {
    this.#quietTimer?.refresh();
  }

  /** Resolves when it is time to close. */
  async run(): Promise<void> {
    let ceilingTimer;
    await new Promise((resolve) => {
      this.#quietTimer = setTimeout(resolve, this.#times.quiet);
      ceilingTimer = setTimeout(resolve, this.#times.ceiling);
    });
    clearTimeout(this.#quietTimer);
    clearTimeout(ceilingTimer);
  }
}
