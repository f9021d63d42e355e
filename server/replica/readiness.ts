import type { ActiveRule } from "../engine/active-rule.ts";
import { Deadline } from "../engine/deadline.ts";
import type { Advertisement } from "../entries/entry.ts";
import { TIMEOUT_SECONDS } from "../entries/webhook-settings.ts";
import { probeEntries, type Target } from "../probe/direct.ts";
import type { CurrentRuleSet } from "../ruleset/current.ts";
import type { LoadedRuleSet } from "../ruleset/load.ts";
import { selfTest } from "../ruleset/self-test.ts";
import type { RuleSource } from "../ruleset/source.ts";
import { groupBy } from "../support/collections.ts";
import { messageOf } from "../support/errors.ts";
import type { Logger } from "../support/log.ts";
import { printable, truncate } from "../support/text.ts";
import { backoff, pause, SECOND } from "../support/time.ts";
import type { ServingCertificate } from "./certificate.ts";
import type { ClusterState } from "./cluster-state.ts";
import type { Registration } from "./registration.ts";
import type { Drain } from "./transport/drain.ts";

const START_POLL_INTERVAL = 25;
const LOG_POLL_INTERVAL = 250;

export interface ReadinessOptions {
  /** The rules of the build and the modules, which are all that can keep a replica from starting. */
  ruleSet: LoadedRuleSet;
  current: CurrentRuleSet;
  sources: readonly RuleSource[];
  state: ClusterState;
  certificate: ServingCertificate;
  registration: Registration;
  drain: Drain;
  log: Logger;
}

export type Degraded = NonNullable<Advertisement["degraded"]>[number];

export const enforces = ({ variants }: ActiveRule) => variants.some(({ mode }) => mode === "enforce");

/**
 * Whether a replica should get calls, and which of its rules cannot work. A rule that cannot work keeps a replica
 * from starting only if it enforces and its rule set is new: that stalls a rollout, and never causes an outage.
 */
export class Readiness {
  readonly #options: ReadinessOptions;
  /** By name. A rule comes once for each kind that it matches. */
  readonly #rules: ReadonlyMap<string, ActiveRule[]>;
  readonly #failedProbes = new Map<string, string>();
  #notStarted: string | undefined = "the paths have not been probed yet";
  #logged = { unready: "", degraded: "[]" };

  constructor(options: ReadinessOptions) {
    this.#options = options;
    this.#rules = groupBy(options.ruleSet.rules, ({ name }) => name);
  }

  /** Why the replica is not ready; empty when it is. */
  unreadyReasons(): string[] {
    const { certificate, state, drain } = this.#options;
    return [
      certificate.problem(),
      this.#notStarted && (this.#isLoading() ? "the caches have not loaded" : this.#notStarted),
      state.freshness.isCutOff() &&
        "the caches are older than the trust limit, and the API server sends reviews but does not answer",
      drain.started && "draining",
    ].filter((reason) => typeof reason === "string");
  }

  degraded(): Degraded[] {
    const { current, state } = this.#options;
    const reasons = new Map<string, string>();
    for (const rule of current.value.rules) {
      const reason = this.#failedProbes.get(rule.name) ?? state.problemOf(rule);
      if (reason) reasons.set(rule.name, reason);
    }
    return [...reasons].map(([rule, reason]) => ({ rule, reason: printable(truncate(reason, 500)) }));
  }

  #isLoading(): boolean {
    const { state, sources } = this.#options;
    return state.isLoading() || sources.some((source) => source.isLoading());
  }

  /** Starts the replica, by probing it at its own address, and then logs each change until the signal aborts. */
  async run(self: Omit<Target, "ca">, signal: AbortSignal): Promise<void> {
    await Promise.all([this.#prove(self, signal), this.#logChangesUntil(signal)]);
  }

  async #prove(self: Omit<Target, "ca">, signal: AbortSignal): Promise<void> {
    const { certificate } = this.#options;
    while (!signal.aborted && (certificate.problem() || this.#isLoading())) await pause(START_POLL_INTERVAL, signal);
    for (let failures = 0; !signal.aborted; failures++) {
      await this.#testRules([...(failures === 0 ? this.#rules : this.#failedProbes).keys()]);
      if (this.#notStarted) this.#notStarted = this.#blockingRule() ?? (await this.#probePaths(self, signal));
      if (!signal.aborted) this.#logChanges();
      if (!this.#notStarted && this.#failedProbes.size === 0) return;
      await pause(backoff(failures, 50, (this.#notStarted ? 2 : 30) * SECOND), signal);
    }
  }

  async #testRules(names: string[]): Promise<void> {
    for (const name of names) {
      const deadline = new Deadline(TIMEOUT_SECONDS * SECOND);
      const [problem] = await selfTest(this.#rules.get(name) ?? [], this.#options.ruleSet.fixtures, deadline);
      deadline.release();
      if (problem) this.#failedProbes.set(name, problem);
      else this.#failedProbes.delete(name);
    }
  }

  #blockingRule(): string | undefined {
    const { registration, ruleSet } = this.#options;
    if (registration.isProved(ruleSet.hash)) return undefined;
    const blocking = this.degraded().find(({ rule }) => this.#rules.get(rule)?.some(enforces));
    return blocking && `rule "${blocking.rule}" cannot work: ${blocking.reason}`;
  }

  /** Probes each path whose rules work, over the replica's own TLS listener. Returns what went wrong. */
  async #probePaths(self: Omit<Target, "ca">, signal: AbortSignal): Promise<string | undefined> {
    const { certificate, ruleSet } = this.#options;
    const entries = [...ruleSet.paths.values()]
      .filter(({ rules }) => !rules.some(({ name }) => this.#failedProbes.has(name)))
      .map(({ entry }) => entry);
    try {
      await probeEntries({ ...self, ca: certificate.leaf?.issuer.toString() }, entries, signal);
      return undefined;
    } catch (error) {
      return `a path failed its probe: ${messageOf(error)}`;
    }
  }

  async #logChangesUntil(signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await pause(LOG_POLL_INTERVAL, signal)) this.#logChanges();
  }

  #logChanges(): void {
    const { log, ruleSet, state } = this.#options;
    const [reasons, degraded] = [this.unreadyReasons(), state.isLoading() ? [] : this.degraded()];
    const now = { unready: JSON.stringify(reasons), degraded: JSON.stringify(degraded.map(({ rule }) => rule)) };
    if (now.degraded !== this.#logged.degraded) {
      if (degraded.length > 0) log.warn({ degraded }, "some rules are degraded");
      else log.info("no rule is degraded");
    }
    if (now.unready !== this.#logged.unready) {
      if (reasons.length > 0) log.info({ reasons }, "not ready");
      else log.info({ ruleSet: ruleSet.hash, paths: ruleSet.paths.size }, "ready");
    }
    this.#logged = now;
  }
}
