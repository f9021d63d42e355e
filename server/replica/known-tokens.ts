import { LIVE_READ_TIMEOUT } from "../kube/read-budget.ts";
import type { Configuration } from "../probe/configurations.ts";
import { recordedTokens, tokensInPaths } from "../probe/tokens.ts";
import { messageOf } from "../support/errors.ts";
import { pause, withDeadline } from "../support/time.ts";
import { HandOff } from "./transport/hand-off.ts";

/** Anyone can cause a live read, so they start at least this far apart. */
const READ_INTERVAL = 250;

export interface Tokens {
  inPaths: string[];
  recorded: string[];
}

export const tokensOf = (configuration: Configuration): Tokens => ({
  inPaths: tokensInPaths(configuration),
  recorded: recordedTokens(configuration),
});

export interface KnownTokensOptions {
  cached(): Tokens[];
  read: (signal: AbortSignal) => Promise<Configuration[]>;
  settleTime: number;
}

const holds = (all: Tokens[], token: string) =>
  all.some(({ inPaths, recorded }) => inPaths.includes(token) || recorded.includes(token));

/** The tokens that only an API server can have: those that are registered, or lately were. */
export class KnownTokens {
  readonly #options: KnownTokensOptions;
  readonly #goodUntil = new Map<string, number>();
  /** The read that has yet to start. One that is under way may be older than a call, and so cannot rule it out. */
  #nextRead?: Promise<Tokens[]>;
  #readAt = -Infinity;

  constructor(options: KnownTokensOptions) {
    this.#options = options;
  }

  /** Reads only memory. */
  has(token: string): boolean {
    return holds(this.#options.cached(), token) || performance.now() < (this.#goodUntil.get(token) ?? -Infinity);
  }

  /** For a token that `has` missed, since a miss in a cache is not absence. Throws a HandOff if it cannot tell. */
  async confirm(token: string): Promise<boolean> {
    try {
      return holds(await (this.#nextRead ??= this.#read()), token);
    } catch (error) {
      throw new HandOff("api-server", `it cannot tell whether this path is registered: ${messageOf(error)}`);
    }
  }

  /** For paths that were registered just now. An API server that lags goes on calling them after they have gone. */
  remember({ inPaths }: Tokens): void {
    const now = performance.now();
    for (const [token, until] of this.#goodUntil) if (until < now) this.#goodUntil.delete(token);
    for (const token of inPaths) this.#goodUntil.set(token, now + this.#options.settleTime);
  }

  async #read(): Promise<Tokens[]> {
    await pause(Math.max(0, this.#readAt + READ_INTERVAL - performance.now()));
    this.#nextRead = undefined;
    this.#readAt = performance.now();
    const found = (await withDeadline(LIVE_READ_TIMEOUT, undefined, this.#options.read)).map(tokensOf);
    for (const tokens of found) this.remember(tokens);
    return found;
  }
}
