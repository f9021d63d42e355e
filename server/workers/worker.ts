// The serving thread's end of one worker.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { MessageChannel, Worker, type MessagePort } from "node:worker_threads";
import type { Call, Outcome, Review } from "../engine/active-rule.ts";
import { failureOf } from "../engine/run.ts";
import { subjectOf } from "../kube/admission-review.ts";
import type { State } from "../rules/state.ts";
import { messageOf } from "../support/errors.ts";
import { fieldsOf } from "../support/json.ts";
import { SECOND } from "../support/time.ts";
import { totalLimitFor } from "./memory-guard.ts";
import {
  ANSWERED,
  NO_RULE,
  OUT_OF_MEMORY,
  Slot,
  type Batch,
  type FromWorker,
  type Read,
  type ReadResult,
  type Sent,
  type WorkerData,
} from "./protocol.ts";
import { SentLists } from "./sent-lists.ts";
import { Watchdog, type Limits } from "./watchdog.ts";

/** Always the compiled one, since a thread cannot run TypeScript. */
const PROGRAM = join(dirname(createRequire(import.meta.url).resolve("gatehouse")), "workers/thread.js");

/** The compiler takes some 100 MiB and a few seconds for the largest bundle. */
export const WHILE_LOADING: Limits = { timeBudget: 20 * SECOND, memoryLimit: 384 };

/** V8 ends the whole process if one large allocation passes a worker's heap limit, so our own limits must come first. */
const BACKSTOP_MARGIN = 64;

/** A loop that allocates is let grow by this much however little is spare: the process's growth may not be its own. */
const LEAST_GROWTH = 32;

/** A call that has been given to the workers and not yet answered. */
export interface PendingCall {
  id: number;
  rule: number;
  tenant: number;
  /** Absent for a controller of Kubernetes itself. */
  user?: string;
  /**
   * Dropped with the answer. V8 keeps what a busy Map has held until a full collection, and keeping each review that
   * long took a fifth of a replica's time.
   */
  call: Call | undefined;
  worker?: RuleWorker;
}

/** Why a worker ended, and whose code ran there last. */
export interface WorkerExit {
  /** A leak is an excess of memory that was found between turns, so that any earlier call may have caused it. */
  cause: "stall" | "memory" | "leak" | "crash";
  detail?: string;
  /** It was within its own memory limit, but the workers together were past theirs. */
  wasCrowded: boolean;
  call: number;
  rule: number;
  tenant: number;
}

export interface WorkerEvents {
  loaded?(description: string | undefined): void;
  answered?(call: PendingCall, outcome: Outcome): void;
  handedBack?(call: PendingCall): void;
  strayError?(rule: number, reason: string): void;
  /** `calls` has what it had not answered. */
  ended(worker: RuleWorker, exit: WorkerExit): void;
}

export class RuleWorker {
  calls = new Map<number, PendingCall>();
  isLoaded = false;
  readonly #thread: Worker;
  readonly #events: WorkerEvents;
  readonly #limits: Limits;
  readonly #status = new Int32Array(new SharedArrayBuffer(4 * Object.keys(Slot).length));
  readonly #listPort: MessagePort;
  readonly #sentLists = new SentLists();
  readonly #watchdog: Watchdog;
  #unsent: PendingCall[] = [];
  #hasEnded = false;

  constructor(data: Omit<WorkerData, "status" | "listPort">, events: WorkerEvents) {
    const { port1, port2: listPort } = new MessageChannel();
    this.#listPort = port1;
    this.#events = events;
    this.#limits = data.config.workers;
    this.#status[Slot.rule] = NO_RULE;
    this.#status[Slot.allowance] = this.#limits.memoryLimit;
    this.#thread = new Worker(PROGRAM, {
      workerData: { ...data, status: this.#status, listPort } satisfies WorkerData,
      transferList: [listPort],
      execArgv: [],
      resourceLimits: {
        maxOldGenerationSizeMb: data.compiled
          ? totalLimitFor(this.#limits.memoryLimit) + BACKSTOP_MARGIN
          : WHILE_LOADING.memoryLimit,
        maxYoungGenerationSizeMb: 6,
      },
    });
    this.#watchdog = new Watchdog(this.#thread, this.#status);
    this.#thread
      .on("message", (message: FromWorker) => this.#receive(message))
      .on("error", (error) =>
        this.#end(fieldsOf(error)["code"] === "ERR_WORKER_OUT_OF_MEMORY" ? "memory" : "crash", messageOf(error)),
      )
      .on("exit", (code) => {
        if (code === OUT_OF_MEMORY) this.#end("leak", undefined, this.memory <= this.#limits.memoryLimit);
        else this.#end("crash", `its worker ended with status ${code}`);
      })
      .unref();
  }

  /** The calls of one turn go in one message. */
  send(call: PendingCall): void {
    call.worker = this;
    this.calls.set(call.id, call);
    if (this.#unsent.push(call) === 1) setImmediate(() => this.#flush());
  }

  /** In MiB, as of the worker's last pause between turns. */
  get memory(): number {
    return Atomics.load(this.#status, Slot.memory);
  }

  /** `allowance` is what it may use, and `spare` what all the workers have left, in MiB. */
  tick({ allowance = this.#limits.memoryLimit, spare = Infinity } = {}): void {
    Atomics.store(this.#status, Slot.allowance, allowance);
    const { timeBudget, memoryLimit } = this.isLoaded ? this.#limits : WHILE_LOADING;
    const growth = Math.min(memoryLimit, Math.max(spare, LEAST_GROWTH));
    const cause = this.#watchdog.tick({ timeBudget, memoryLimit: growth });
    if (cause) this.#end(cause, undefined, growth < memoryLimit);
  }

  async stop(): Promise<void> {
    this.#hasEnded = true;
    this.#listPort.close();
    await this.#thread.terminate();
  }

  #end(cause: WorkerExit["cause"], detail?: string, wasCrowded = false): void {
    if (this.#hasEnded) return;
    const at = (slot: number) => Atomics.load(this.#status, slot);
    const exit = { cause, detail, wasCrowded, call: at(Slot.call), rule: at(Slot.rule), tenant: at(Slot.tenant) };
    void this.stop();
    this.#events.ended(this, exit);
  }

  #flush(): void {
    const batches: [Review, Batch][] = [];
    let last: Call | undefined;
    for (const { id, rule, tenant, call } of this.#unsent) {
      if (!call) continue;
      const isSame = call.review === last?.review && call.object === last.object && call.oldObject === last.oldObject;
      if (!isSame) batches.push([call.review, batchFor(call, tenant)]);
      const { variant, probeConfig, watchUser } = call;
      batches.at(-1)?.[1].calls.push([id, rule, { variant, probeConfig, watchUser }]);
      last = call;
    }
    this.#unsent = [];
    if (!this.#hasEnded) this.#thread.postMessage(batches.flatMap((pair) => this.#encoded(...pair)));
  }

  /** JSON that was nested thousands deep can be parsed, and yet not be written again. */
  #encoded({ request, bytes }: Review, batch: Batch): Sent[] {
    try {
      return [[bytes?.toString() ?? JSON.stringify({ request }), JSON.stringify(batch)]];
    } catch (error) {
      for (const [id] of batch.calls) this.#answer(id, { ms: 0, failure: failureOf(error) });
      return [];
    }
  }

  #receive(message: FromWorker): void {
    if (this.#hasEnded) return;
    switch (message.type) {
      case "answers":
        for (const [index, outcome] of message.outcomes.entries()) {
          this.#answer(
            message.ids[index] ?? 0,
            typeof outcome === "number" ? { ms: outcome } : (JSON.parse(outcome) as Outcome),
          );
        }
        return;
      case "read":
        return void this.#read(message.callId, message.readId, message.read);
      case "handedBack": {
        const call = this.calls.get(message.callId);
        this.calls.delete(message.callId);
        return call && this.#events.handedBack?.(call);
      }
      case "strayError":
        return this.#events.strayError?.(message.rule, message.reason);
      case "loaded":
        this.isLoaded = true;
        return this.#events.loaded?.(message.description);
      case "unloadable":
        return this.#end("crash", message.reason);
    }
  }

  #answer(id: number, outcome: Outcome): void {
    const call = this.calls.get(id);
    if (call) this.#events.answered?.(call, outcome);
  }

  async #read(callId: number, readId: number, read: Read): Promise<void> {
    const result: ReadResult = await this.#jsonOf(read, this.calls.get(callId)?.call?.review.state).then(
      (json) => ({ json }),
      (error: unknown) => ({ failure: failureOf(error) }),
    );
    if (read.verb !== "list") return this.#thread.postMessage({ readId, ...result });
    this.#listPort.postMessage(result);
    Atomics.store(this.#status, Slot.listing, ANSWERED);
    Atomics.notify(this.#status, Slot.listing);
  }

  async #jsonOf(read: Read, state: State | undefined): Promise<string> {
    if (!state) throw new Error("it reads state after its call has ended");
    if (read.verb === "get") return JSON.stringify(await state.get(read.kind, read.name, read.namespace));
    if (read.verb === "live") return JSON.stringify(await state.live(read.kind, read.namespace, read.options));
    return this.#sentLists.changes(read.kind, state.list(read.kind));
  }
}

function batchFor({ review, object, oldObject }: Call, tenant: number): Batch {
  const { request, checkConditions, checkSkipIf } = review;
  return {
    object: object === subjectOf(request) ? undefined : object,
    oldObject: oldObject === (request.oldObject ?? undefined) ? undefined : (oldObject ?? null),
    deadline: Date.now() + review.deadline.remaining(),
    tenant,
    checkConditions,
    checkSkipIf,
    calls: [],
  };
}
