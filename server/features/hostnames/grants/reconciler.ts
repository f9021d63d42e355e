import type { ControllerContext } from "../../../controller/duty.ts";
import { hasStatus } from "../../../kube/client.ts";
import { WorkQueue } from "../../../kube/queue.ts";
import { messageOf } from "../../../support/errors.ts";
import { SECOND } from "../../../support/time.ts";
import type { Cluster } from "./cluster.ts";
import { LookupPool } from "./lookup-pool.ts";
import { planFor, type Plan } from "./plan.ts";
import { isDelegated, Proofs } from "./proofs.ts";
import type { ClaimRecord } from "./records.ts";
import { Scheduler } from "./scheduler.ts";
import { recordDelegation, report } from "./status.ts";
import { isCacheCurrent, takeStep } from "./steps.ts";
import type { Timings } from "./timings.ts";
import { proofRecord, type Answer, type TxtRecord } from "./txt.ts";

/** Enough to keep an API server busy, and few enough to leave it room for everyone else. */
const WORKERS = 16;

/** How soon to look again when no event is sure to come. It also keeps two leaders who disagree from spinning. */
const SOON = SECOND;

/** The watch brings the next step, unless the write was undone while the watch was broken: a fresh list hides both. */
const IF_UNSEEN = 30 * SECOND;

/** Turns Domains into claims, for one term of leadership. The unit of work is a name, with all who ask for it. */
export class Reconciler {
  readonly #context: ControllerContext;
  readonly #timings: Timings;
  readonly #queue: WorkQueue;
  readonly #scheduler: Scheduler;
  readonly #cluster: Cluster;
  readonly #pool: LookupPool;
  readonly #proofs: Proofs;

  constructor(
    context: ControllerContext,
    cluster: Cluster,
    timings: Timings,
    lookUp: (record: TxtRecord) => Promise<Answer>,
  ) {
    this.#context = context;
    this.#cluster = cluster;
    this.#timings = timings;
    this.#queue = new WorkQueue({
      workers: WORKERS,
      handle: (name, signal) => this.#reconcile(name, signal),
      namespaceOf: (name) => (cluster.domains.named(name).at(-1) ?? cluster.claims.get(name))?.namespace ?? "",
      onError: (domain, error) => {
        const lostRace = hasStatus(error, 404, 409);
        context.log[lostRace ? "debug" : "warn"]({ domain, error: messageOf(error) }, "could not reconcile a Domain");
      },
    });
    this.#scheduler = new Scheduler(this.#queue);
    this.#pool = new LookupPool(context.config.domains.lookupConcurrency);
    this.#proofs = new Proofs({ pool: this.#pool, timings, lookUp, onChange: (name) => this.#scheduler.add(name) });
  }

  get depths() {
    return { decisions: this.#queue.depth, lookups: this.#pool.depth };
  }

  async run(signal: AbortSignal): Promise<void> {
    await this.#cluster.whenLoaded(signal);
    if (signal.aborted) return;
    this.#cluster.subscribe(signal, {
      changed: (name) => {
        this.#scheduler.add(name);
        this.#scheduler.addDependentsOf(name);
      },
      statusChanged: (name) => this.#queue.addAfter(name, SOON),
      used: (name) => this.#scheduler.addDependentsOf(name),
    });
    await this.#queue.run(signal);
    this.#proofs.stop();
  }

  async #reconcile(name: string, signal: AbortSignal): Promise<number | undefined> {
    const { client, log } = this.#context;
    const claim = this.#cluster.claims.get(name);
    const { step, statuses, again, heldBy, delegation } = this.#plan(name);

    if (step) {
      if (!(await isCacheCurrent(client, this.#cluster, step, signal))) return SOON;
      await takeStep(client, step, signal);
      const { namespace } = "domain" in step ? step.domain : step.claim;
      const level = step.action === "claim" ? "debug" : "info";
      log[level]({ domain: name, namespace, action: step.action }, "claim changed");
      return IF_UNSEEN;
    }
    // Before the status, so that a backup of a Ready Domain has it.
    if (delegation && (await recordDelegation(this.#context, delegation, signal))) return IF_UNSEEN;
    if (heldBy) {
      log.info({ domain: name, host: heldBy.name, namespace: heldBy.namespace }, "release waits for a hostname in use");
    }
    for (const [domain, conditions] of statuses) await report(this.#context, domain, conditions, claim, signal);
    return again;
  }

  /** In one synchronous step, so that no change can fall between a decision and the record of what it waits for. */
  #plan(name: string): Plan {
    const { config } = this.#context;
    const { claims, domains, uses, missingClaims, platformNamespaces } = this.#cluster;
    const asked = new Set<string>();
    const plan = planFor(name, {
      claims,
      domains,
      uses,
      missingClaims,
      platformNamespaces,
      isUndecided: (other) => this.#scheduler.isUndecided(other),
      graceLeft: (claim) => this.#graceLeft(claim),
      proofOf: (domain) => {
        if (config.domains.verification === "None" || isDelegated(domain, claims)) return undefined;
        asked.add(domain.uid);
        return this.#proofs.of(domain, proofRecord(config.clusterName, domain));
      },
    });
    this.#scheduler.record(name, plan);
    // A proof that a decision had no use for would be stale by the time that one has.
    if (plan.decided) this.#proofs.keepOnly(name, asked);
    return plan;
  }

  #graceLeft({ seenAt }: ClaimRecord): number {
    const end = seenAt + this.#timings.grace;
    if (this.#cluster.usesCurrentAt() >= end) return 0;
    return Math.max(end - performance.now(), SOON);
  }
}
