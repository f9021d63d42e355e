// Keeps a replica's rules in step with the cluster's policies. The cluster's own, and each namespace's, go separately.
import { setImmediate } from "node:timers/promises";
import { Discovery } from "../../../kube/discovery.ts";
import { WorkQueue } from "../../../kube/queue.ts";
import type { Revision } from "../../../ruleset/current.ts";
import type { RuleSource, RuleSourceContext } from "../../../ruleset/source.ts";
import { messageOf } from "../../../support/errors.ts";
import { pause, SECOND } from "../../../support/time.ts";
import { Outbox } from "../../generation/requests/outbox.ts";
import { describeError } from "../field-errors.ts";
import { APPLY_CHECK, applyCheck } from "./apply-check.ts";
import { readFiles } from "./files.ts";
import { prepare } from "./prepare.ts";
import { Activator, fault, remarkOn } from "./revisions.ts";
import { rightsFor } from "./rights.ts";
import { StoredPolicies } from "./stored.ts";
import { wantedIn, type Wanted } from "./wanted.ts";

/** How soon a right that was missing is noticed, and one that was taken away. */
const RECHECK = { missing: 3 * SECOND, held: 60 * SECOND };

/** What a tenant is charged for the leader's and the API servers' part in a change. It allows two a second. */
const CHANGE_COST = 50;

const LOAD_POLL_INTERVAL = 10;

interface Built {
  inputs: string;
  /** All that the API server's answers about rights decided. */
  outcome?: string;
  recheckAt: number;
}

export class PolicySource implements RuleSource {
  readonly outbox = new Outbox();
  readonly #context: RuleSourceContext;
  readonly #api: Discovery;
  readonly #stored: StoredPolicies;
  readonly #activator: Activator;
  readonly #queue: WorkQueue;
  /** By namespace, and then by id. */
  readonly #built = new Map<string, Map<string, Built>>();
  #isLoading = true;

  constructor(context: RuleSourceContext) {
    const { client, log } = context;
    const wake = (namespace?: string) => {
      for (const one of namespace === undefined ? this.#namespaces() : [namespace]) this.#queue.add(one);
    };
    this.#context = context;
    this.#api = new Discovery(client, wake);
    this.#stored = new StoredPolicies(context, wake);
    this.#activator = new Activator(context, this.#api);
    this.#queue = new WorkQueue({
      // A namespace that waits for its share must not hold up another.
      workers: Infinity,
      handle: (namespace, signal) => this.#update(namespace, signal),
      onError: (namespace, error) => log.warn({ namespace, error: messageOf(error) }, "could not update policies"),
    });
  }

  isLoading(): boolean {
    return this.#isLoading;
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([this.#api.run(this.#context.log, signal), this.#stored.run(signal), this.#follow(signal)]);
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const { config, current, log } = this.#context;
    try {
      this.#stored.addFromFiles((await readFiles(config))?.objects ?? []);
    } catch (error) {
      return log.error({ error: messageOf(error) }, "cannot read the policies' files");
    }
    while (!signal.aborted && !(this.#stored.loaded && this.#api.changes > 0)) await pause(LOAD_POLL_INTERVAL, signal);
    if (signal.aborted) return;
    const { turns } = this.#activator.confinement;
    const rules = applyCheck({ ...this.#context, api: this.#api, stored: this.#stored, turns });
    if (config.policies.enabled) await current.set(APPLY_CHECK, { generation: 1, rules });
    await Promise.all(this.#namespaces().map((namespace) => this.#update(namespace, signal)));
    this.#isLoading = false;
    await this.#queue.run(signal);
  }

  #namespaces(): string[] {
    return [...new Set(["", ...this.#stored.namespaces, ...this.#built.keys()])];
  }

  /** Builds the policies that have changed, and swaps them in together. Returns when to look again. */
  async #update(namespace: string, signal: AbortSignal): Promise<number | undefined> {
    const { current, config, log } = this.#context;
    const { turns } = this.#activator.confinement;
    const account = `changes ${namespace}`;
    // A replica that is not ready yet has no write to keep waiting.
    const takeTurn = () => (namespace && !this.#isLoading ? turns.waitFor(account, signal) : setImmediate());
    if (namespace) await takeTurn();

    const before = this.#built.get(namespace) ?? new Map<string, Built>();
    const built = new Map<string, Built>();
    const changed = new Map<string, Revision>();
    for (const wanted of wantedIn(namespace, this.#stored, config)) {
      const inputs = `${this.#api.changes} ${wanted.inputs}`;
      const known = before.get(wanted.id)?.inputs === inputs ? before.get(wanted.id) : undefined;
      if (known && known.recheckAt > performance.now()) {
        built.set(wanted.id, known);
        continue;
      }
      const { revision, outcome, recheck } = await this.#build(wanted, takeTurn);
      if (signal.aborted) return undefined;
      built.set(wanted.id, { inputs, outcome: outcome ?? known?.outcome, recheckAt: performance.now() + recheck });
      if (!known || (outcome !== undefined && outcome !== known.outcome)) changed.set(wanted.id, revision);
    }

    for (const [policy, { remark }] of changed) {
      if (remark?.isFault) log.warn({ policy, error: remark.message }, "a policy is not ready");
    }
    const swaps = [
      ...[...changed].map(([id, revision]) => current.set(id, revision)),
      ...[...before.keys()].filter((id) => !built.has(id)).map((id) => current.delete(id)),
    ];
    if (swaps.length > 0) turns.charge(account, CHANGE_COST);
    if (built.size > 0) this.#built.set(namespace, built);
    else this.#built.delete(namespace);
    // Later on, one policy's cache may take long to load, and the next change does not wait for it.
    if (this.#isLoading) await Promise.all(swaps);
    const next = Math.min(...[...built.values()].map(({ recheckAt }) => recheckAt));
    return next < Infinity ? next - performance.now() : undefined;
  }

  async #build({ object, related, pastQuota }: Wanted, takeTurn: () => Promise<unknown>) {
    const { client, config } = this.#context;
    const generation = object.metadata?.generation ?? 1;
    const without = (reason: string, message: string) => {
      const revision: Revision = { generation, rules: [], remark: fault(reason, message) };
      return { revision, outcome: undefined, recheck: Infinity };
    };
    if (pastQuota) return without("PastLimit", describeError(pastQuota));
    try {
      await takeTurn();
      const policy = prepare(object, this.#api, config, related);
      const { cached, missing, isUnsure } = await rightsFor(client, this.#api, policy);
      await takeTurn();
      const remark = remarkOn(policy, missing, config);
      const { lookups, uses } = policy.reads;
      const whenHeld = lookups.length > 0 || uses.authorize ? RECHECK.held : Infinity;
      return {
        revision: { generation, rules: this.#activator.rulesOf(policy, cached), remark },
        outcome: isUnsure ? undefined : JSON.stringify([cached, missing]),
        recheck: isUnsure || missing.length > 0 ? RECHECK.missing : whenHeld,
      };
    } catch (error) {
      return without("Invalid", messageOf(error));
    }
  }
}
