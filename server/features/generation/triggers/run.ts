// Runs a rule that has triggers: from watches, and from the requests that the replicas carry.
import { exemptNamespaces } from "../../../config/schema.ts";
import { subjectOf, type AdmissionRequest } from "../../../kube/admission-review.ts";
import { resourceName, type Resource } from "../../../kube/object.ts";
import { WorkQueue } from "../../../kube/queue.ts";
import { operationsOf } from "../../../rules/matches.ts";
import { pause } from "../../../support/time.ts";
import type { Generating, Mutating } from "../../policies/background.ts";
import { getOfServed } from "../confirm.ts";
import { generationOf, workersFor, type Job } from "../job.ts";
import type { Head, RuleRecord } from "../records.ts";
import { Stale } from "../stale.ts";
import { objectOf, toSeen, type Seen } from "../watches.ts";
import { causeOf } from "./due.ts";
import { isWrite, watchedKinds, type Write } from "./kinds.ts";
import { handled, type Actor, type Due, type Trigger } from "./trigger.ts";

/** The most of its work that a crash can make the next leader do again. */
const SAVE_INTERVAL = 500;

type Triggered = Job<Generating | Mutating>;

export type ActorOf = (wake: (uid: string) => void) => Actor;

export class TriggeredRun {
  readonly job: Triggered;
  /** Resolves once its caches have loaded. */
  readonly loaded: Promise<unknown>;
  readonly #record: RuleRecord;
  readonly #since: Head["since"];
  readonly #actor: Actor;
  readonly #queue: WorkQueue;
  readonly #triggers = new Map<string, Trigger>();
  /** By UID: an edited trigger as it was before the first edit that is yet to be handled. */
  readonly #before = new Map<string, Seen>();
  /** By the UID of their object, or else by their own. */
  readonly #carried = new Map<string, { request: AdmissionRequest; done: () => void }[]>();

  constructor(job: Triggered, record: RuleRecord, actorOf: ActorOf) {
    const { rule, tally, signal } = job;
    this.job = job;
    this.#record = record;
    this.#since = record.head?.since ?? {};
    this.#queue = new WorkQueue({
      workers: workersFor(job),
      handle: async (uid) => {
        const again = await this.#handle(uid);
        tally.succeeded(`${rule.name} ${uid}`);
        return again;
      },
      namespaceOf: (uid) => this.#triggers.get(uid)?.seen.namespace ?? "",
      onError: (uid, error) => tally.failed(`${rule.name} ${uid}`, error),
    });
    this.#actor = actorOf((uid) => this.#queue.add(uid));
    const watches = watchedKinds(rule).map((kind) =>
      job.watches.follow(kind, { namespace: job.tenant }, (_, now, before) => this.#hear(kind, now, before), signal),
    );
    this.loaded = Promise.all([this.#actor.loaded, ...watches.map((watch) => watch.whenLoaded(signal))]);
  }

  get recordId(): string {
    return this.#record.id;
  }

  async run(): Promise<void> {
    const { signal, tally, rule } = this.job;
    await this.loaded;
    for (const uid of this.#record.uids) this.#queue.add(uid);
    const working = this.#queue.run(signal);
    const saving = `${rule.name} record`;
    for (; !signal.aborted; await pause(SAVE_INTERVAL, signal)) {
      await this.#record.save(signal).then(
        () => tally.succeeded(saving),
        (error: unknown) => signal.aborted || tally.failed(saving, error),
      );
    }
    await working;
  }

  /** Takes a request that is known to have succeeded. It resolves once that is handled, or the job has ended. */
  carry(request: AdmissionRequest): Promise<void> {
    const key = (isOfObject(request) && subjectOf(request).metadata?.uid) || request.uid;
    const { signal } = this.job;
    return new Promise((resolve) => {
      const done = () => (signal.removeEventListener("abort", done), resolve());
      if (signal.aborted) return done();
      signal.addEventListener("abort", done);
      this.#carried.set(key, [...(this.#carried.get(key) ?? []), { request, done }]);
      this.#queue.add(key);
    });
  }

  #hear(kind: Resource, now: Seen | undefined, before: Seen | undefined): void {
    if (before && before.uid !== now?.uid) {
      this.#triggers.delete(before.uid);
      this.#before.delete(before.uid);
      this.#queue.add(before.uid);
    }
    if (!now || this.#isExempt(kind, now)) return;
    this.#triggers.set(now.uid, { kind, seen: now });
    const isEdit = before?.uid === now.uid;
    if (isEdit && before.stamp === now.stamp && before.isGoing === now.isGoing) return;
    if (isEdit && !this.#before.has(now.uid)) this.#before.set(now.uid, before);
    this.#queue.add(now.uid);
  }

  #isExempt(kind: Resource, { name, namespace = "" }: Seen): boolean {
    return exemptNamespaces(this.job.config).includes(resourceName(kind) === "namespaces" ? name : namespace);
  }

  async #handle(uid: string): Promise<number | void> {
    const [carried] = this.#carried.get(uid) ?? [];
    if (carried) {
      await this.#handleCarried(carried.request);
      const rest = this.#carried.get(uid)?.slice(1) ?? [];
      if (rest.length > 0) this.#carried.set(uid, rest);
      else this.#carried.delete(uid);
      carried.done();
      if (rest.length > 0 || this.#triggers.has(uid)) this.#queue.add(uid);
      return;
    }
    const trigger = this.#triggers.get(uid);
    if (!trigger) return this.#forget(uid);
    const before = this.#before.get(uid);
    const again = await this.#actor.handle(trigger, await this.#dueOf(trigger, before));
    // An edit that came meanwhile follows the state that was just handled.
    if (this.#triggers.get(uid)?.seen.stamp === trigger.seen.stamp) this.#before.delete(uid);
    else if (this.#triggers.has(uid)) this.#before.set(uid, trigger.seen);
    return again;
  }

  async #dueOf(trigger: Trigger, before: Seen | undefined): Promise<Due | undefined> {
    const { job } = this;
    const { background, match } = job.rule;
    const { kind, seen } = trigger;
    const since = this.#since[resourceName(kind)];
    if (!since || seen.isGoing) return undefined;
    const entry = this.#record.get(seen.uid);
    const { policyWritten } = job;
    const wasEdited = before !== undefined;
    const cause = causeOf({
      ...background,
      seen,
      entry,
      wasEdited,
      since,
      policyWritten,
      generation: generationOf(job),
    });
    if (cause?.isWrite && background.needsUser) return undefined;
    const isOwn = cause?.isWrite && background.skipsOwnWrites && (await job.ownWrites.has(seen));
    // It was written in the rule's first second, but before the rule. Record that, since a write of its status would
    // raise its resourceVersion and make it look later.
    const isTie = !cause && !entry && seen.writtenAt === since.at;
    if (isOwn || isTie) this.#record.set(seen.uid, handled(job, trigger, entry));
    if (!cause || isOwn) return undefined;

    const ofKind = match.filter(
      ({ resource, subresource }) => !subresource && resourceName(resource) === resourceName(kind),
    );
    const operations = cause.operations.filter((one) => ofKind.some((each) => operationsOf(each).includes(one)));
    return { operations, isExisting: !cause.isWrite, oldObject: before && objectOf(before) };
  }

  async #handleCarried(request: AdmissionRequest): Promise<void> {
    if (!isOfObject(request)) return this.#actor.handleOnce(request);
    const { client, signal } = this.job;
    const { group, resource } = request.resource ?? {};
    const kind = watchedKinds(this.job.rule).find((one) => one.group === group && one.plural === resource);
    const { metadata = {} } = subjectOf(request);
    const stored = kind && (await getOfServed(client, kind, metadata, signal));
    if (!kind || !stored || stored.metadata?.uid !== metadata.uid) return;
    const due = {
      operations: [request.operation as Write],
      user: request.userInfo,
      oldObject: request.oldObject ?? undefined,
    };
    await this.#actor.handle({ kind, seen: toSeen(stored) }, due);
  }

  /** An entry that was dropped on the word of a lagging cache would let the rule act twice. */
  async #forget(uid: string): Promise<void> {
    const { client, signal } = this.job;
    const [resource, namespace, name] = this.#record.get(uid)?.trigger ?? [];
    const kind = watchedKinds(this.job.rule).find((one) => resourceName(one) === resource);
    const stored = kind && (await client.get(kind, { namespace, name }, { signal }));
    if (stored?.metadata?.uid === uid) throw new Stale("the trigger is still there");
    await this.#actor.retire?.(uid);
    this.#record.delete(uid);
  }
}

const isOfObject = ({ operation, subResource }: AdmissionRequest) => isWrite(operation) && !subResource;
