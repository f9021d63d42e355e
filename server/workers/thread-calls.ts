import type { ActiveRule, Outcome, Review } from "../engine/active-rule.ts";
import { Deadline } from "../engine/deadline.ts";
import { subjectOf, type AdmissionRequest } from "../kube/admission-review.ts";
import { stateOf } from "../rules/state.ts";
import { MIB } from "../support/bytes.ts";
import { messageOf } from "../support/errors.ts";
import { fieldsOf } from "../support/json.ts";
import { CallTracker, type Owner } from "./call-tracker.ts";
import { NO_RULE, Slot, type Batch, type FromWorker, type ToWorker, type WorkerData } from "./protocol.ts";
import { placeOf } from "./source-location.ts";
import { RemoteReads } from "./thread-state.ts";

interface Running extends Owner {
  outcome?: Outcome;
  isSent?: true;
  finished(): void;
}

/** Turns shorter than this share of the time budget are not held against a tenant: a busy node can stretch any so far. */
const LONG_TURN = 0.1;

/** A tenant's long turns are added up over this many time budgets. */
const WINDOW = 5;

/** Of an outcome as JSON. The serving thread has to parse it, and a changed object may be as large as a review. */
const LONGEST_OUTCOME = 16 * MIB;

/** Runs calls inside a worker, and answers those that end in one turn together. */
export class CallRunner {
  readonly #rules: readonly ActiveRule[];
  readonly #data: WorkerData;
  readonly #send: (message: FromWorker) => void;
  readonly #tracker: CallTracker<Running>;
  readonly #reads: RemoteReads;
  readonly #timeSpent = new Map<string, number>();
  #unsent: Running[] = [];

  constructor(rules: readonly ActiveRule[], data: WorkerData, send: (message: FromWorker) => void) {
    this.#rules = rules;
    this.#data = data;
    this.#send = send;
    this.#reads = new RemoteReads(data, send);
    const { timeBudget } = data.config.workers;
    setInterval(() => this.#timeSpent.clear(), WINDOW * timeBudget).unref();
    this.#tracker = new CallTracker(data.status, (call, ms) => {
      const own = ms - this.#reads.takeTimeListing();
      if (data.sharesTime && own > LONG_TURN * timeBudget) this.#timeSpent.set(keyOf(call), this.#spentBy(call) + own);
    });
    process.on("uncaughtException", (error) => this.#onStrayError(error, this.#tracker.current));
    process.on("unhandledRejection", (error, promise) => this.#onStrayError(error, this.#tracker.of(promise)));
  }

  receive(message: ToWorker): void {
    Atomics.add(this.#data.status, Slot.progress, 1);
    if (!Array.isArray(message)) return this.#reads.settle(message);
    for (const [review, json] of message) {
      const batch = JSON.parse(json) as Batch;
      // Parsing a huge review may be what ends this worker, and the tenant that came before is not to blame.
      const [id = 0, rule = NO_RULE] = batch.calls[0] ?? [];
      this.#tracker.publish({ id, rule, tenant: batch.tenant });
      this.#runBatch(JSON.parse(review).request, batch);
    }
  }

  #runBatch(request: AdmissionRequest, batch: Batch): void {
    const { tenant, calls, checkConditions, checkSkipIf } = batch;
    const deadline = new Deadline(batch.deadline - Date.now());
    // The serving thread has given up on them.
    if (deadline.remaining() < 0) return;
    const { object = subjectOf(request), oldObject = request.oldObject } = batch;
    let open = calls.length;
    const finished = () => {
      if (--open === 0) deadline.release();
    };

    for (const [id, index, { variant, probeConfig, watchUser }] of calls) {
      const rule = this.#rules[index] as ActiveRule;
      const call: Running = { id, rule: index, tenant, finished };
      if (this.#timeSpent.size > 0 && this.#spentBy(call) > this.#data.config.workers.timeBudget) {
        this.#send({ type: "handedBack", callId: id });
        finished();
        continue;
      }
      const state = probeConfig ? stateOf(rule.probe.state ?? []) : this.#reads.stateFor(id);
      const review: Review = { request, state, deadline, checkConditions, checkSkipIf };
      Atomics.add(this.#data.status, Slot.progress, 1);
      this.#tracker.enter(call);
      const outcome = rule.run({ review, object, oldObject: oldObject ?? undefined, variant, probeConfig, watchUser });
      this.#tracker.leave();
      if (outcome instanceof Promise) void outcome.then((result) => this.#finish(call, result));
      else this.#finish(call, outcome);
    }
  }

  #spentBy(call: Owner): number {
    return this.#timeSpent.get(keyOf(call)) ?? 0;
  }

  #finish(call: Running, outcome: Outcome): void {
    if (call.outcome) return;
    call.outcome = outcome;
    call.finished();
    if (this.#unsent.push(call) === 1) setImmediate(() => this.#flush());
  }

  #flush(): void {
    const calls = this.#unsent;
    this.#unsent = [];
    for (const call of calls) call.isSent = true;
    this.#send({
      type: "answers",
      ids: Int32Array.from(calls, ({ id }) => id),
      outcomes: calls.map(({ outcome }) => encoded(outcome as Outcome)),
    });
  }

  /** An error that nothing caught fails the call that it came from, unless that has already reached its verdict. */
  #onStrayError(error: unknown, call: Running | undefined): void {
    const reason = withPlace(messageOf(error), error);
    this.#send({ type: "strayError", rule: call?.rule ?? NO_RULE, reason });
    if (!call || call.isSent) return;
    if (!call.outcome) return this.#finish(call, { ms: 0, failure: { reason } });
    (call.outcome.warnings ??= []).push(`rule "${this.#rules[call.rule]?.name}" left an error unhandled: ${reason}`);
  }
}

const keyOf = ({ rule, tenant }: Owner) => `${rule} ${tenant}`;

function withPlace(reason: string, error: unknown): string {
  const place = placeOf(error);
  return place ? `${reason} (at ${place})` : reason;
}

function encoded(outcome: Outcome): number | string {
  const { ms, violations, warnings, change, failure, readUser, isLeftOut } = outcome;
  if (!(violations?.length || warnings || change || failure || readUser || isLeftOut)) return ms;
  try {
    if (!failure) {
      const json = JSON.stringify(outcome);
      if (json.length <= LONGEST_OUTCOME) return json;
      const reason = `its result takes more than ${LONGEST_OUTCOME / MIB} MiB. Give each violation a smaller value`;
      return JSON.stringify({ ms, failure: { reason } });
    }
    return JSON.stringify({
      ms,
      warnings,
      failure: { ...failure, reason: withPlace(failure.reason, fieldsOf(failure)["cause"]) },
    });
  } catch (error) {
    return JSON.stringify({ ms, failure: { reason: `its violations are not JSON: ${messageOf(error)}` } });
  }
}
