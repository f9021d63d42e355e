// With `synchronize`, the objects follow their trigger, their source and the policy.
// Caches decide that nothing is wrong, and may lead to a first create. Every other write follows live reads.
import { resourceName, titleOf, type RawObject } from "../../../kube/object.ts";
import { MINUTE } from "../../../support/time.ts";
import type { Generating } from "../../policies/background.ts";
import { confirmPolicy, getOfServed } from "../confirm.ts";
import { generationOf, type Job } from "../job.ts";
import type { Entry, RuleRecord } from "../records.ts";
import { Stale } from "../stale.ts";
import type { Write } from "../triggers/kinds.ts";
import { handled, judge, passed, requestsFor, type Actor, type Due, type Trigger } from "../triggers/trigger.ts";
import { fingerprint, objectOf, stampOf, toSeen } from "../watches.ts";
import { Downstream } from "./downstream.ts";
import { ownerOf, sourceOf, triggerOf, triggerUidOf, wantedFor, type Wanted } from "./objects.ts";
import { generatorOnce } from "./once.ts";
import { Pace } from "./pace.ts";
import { isTriggerGone, remove, retireOwned } from "./retire.ts";
import { Sources } from "./sources.ts";
import { create, update } from "./write.ts";

/** For what no watch tells of: a name that another's object holds, and a source past the limit of watches. */
const POLL_INTERVAL = MINUTE;

type Objects = NonNullable<Entry["objects"]>;

export class Synchronizer implements Actor {
  readonly loaded: Promise<unknown>;
  readonly handleOnce: Actor["handleOnce"];
  readonly #job: Job<Generating>;
  readonly #record: RuleRecord;
  readonly #sources: Sources;
  readonly #downstream: Downstream;
  readonly #pace = new Pace();
  /** The triggers that were right when they were last judged, with the keys of the objects that have changed since. */
  readonly #settled = new Map<string, Set<string>>();

  constructor(job: Job<Generating>, record: RuleRecord, wake: (uid: string) => void) {
    this.#job = job;
    this.#record = record;
    this.#sources = new Sources(job, (uid) => (this.#settled.delete(uid), wake(uid)));
    this.#downstream = new Downstream(job, record.head?.kinds ?? [], (uid, key) => {
      this.#settled.get(uid)?.add(key);
      wake(uid);
    });
    this.loaded = this.#downstream.loaded;
    this.handleOnce = (request) => generatorOnce(job, record).handleOnce(request);
  }

  async handle(trigger: Trigger, due: Due | undefined): Promise<number | void> {
    const { uid, stamp, isGoing } = trigger.seen;
    const entry = this.#record.get(uid);
    const owned = this.#downstream.of(uid);
    if (isGoing) return retireOwned(this.#job, uid, owned, entry, trigger);
    // Without its user, what Kyverno made for such a rule cannot be worked out again, and is left as it is.
    const mayTakeOver = owned.size > 0 && !this.#job.rule.background.needsUser;
    if (!due && !entry?.operation && !mayTakeOver) return;

    const changed = this.#settled.get(uid);
    // Most watch events are the rule's own writes, which need no new judgement.
    if (changed && !due && entry?.stamp === stamp && this.#areAsLeft(uid, entry, changed)) return changed.clear();
    this.#settled.set(uid, new Set());
    try {
      const again = await this.#reconcile(trigger, due, entry);
      if (again) this.#settled.delete(uid);
      return again;
    } catch (error) {
      this.#settled.delete(uid);
      throw error;
    }
  }

  async retire(uid: string): Promise<void> {
    await retireOwned(this.#job, uid, this.#downstream.of(uid), this.#record.get(uid));
    this.#settled.delete(uid);
    this.#sources.forget(uid);
    this.#pace.forget(uid);
  }

  #areAsLeft(uid: string, { objects = {} }: Entry, keys: Iterable<string>): boolean {
    const owned = this.#downstream.of(uid);
    return [...keys].every((key) => owned.get(key)?.seen.stamp === objects[key]?.[1]);
  }

  async #plan(trigger: Trigger, due: Due | undefined, entry: Entry | undefined, isLive: boolean) {
    const job = this.#job;
    const { uid, stamp } = trigger.seen;
    const first: Write[] = entry?.operation ? [entry.operation] : due ? [] : ["CREATE", "UPDATE"];
    const operations = [...new Set([...first, ...(due?.operations ?? [])])];
    const user = entry?.user ?? due?.user;
    const sourced = this.#sources.readBy(uid, isLive);
    const verdict = await judge(job, requestsFor(trigger, { ...due, operations, user }), sourced.over);
    const { judgement, request } = verdict;
    const wanted = judgement.result === "pass" && request ? wantedFor(job, request, judgement.generated) : undefined;
    const inputs = fingerprint([job.policy.metadata?.uid, generationOf(job), stamp, sourced.stamps]);
    return { verdict, wanted, sourced, made: { operation: request?.operation as Write, user, inputs } };
  }

  async #reconcile(trigger: Trigger, due: Due | undefined, entry: Entry | undefined): Promise<number | void> {
    const job = this.#job;
    const { uid } = trigger.seen;
    const owned = this.#downstream.of(uid);
    const { verdict, wanted, sourced, made } = await this.#plan(trigger, due, entry, false);
    const poll = sourced.isUnwatched ? POLL_INTERVAL : undefined;
    const isNew = !entry?.operation;
    // Labels alone, which anyone can set, do not make a trigger of an old object.
    if (isNew && !due && !wanted?.some(({ key }) => owned.has(key))) return;
    if (isNew && !wanted) {
      passed(job, verdict);
      return this.#record.set(uid, handled(job, trigger));
    }
    if (entry && wanted) {
      const { objects = {} } = entry;
      const keys = Object.keys(objects);
      // Equal inputs count as no change, or a rule with a random or a timed value would rewrite its objects for ever.
      const isSame =
        entry.inputs === made.inputs ||
        (keys.length === wanted.length && wanted.every((one) => objects[one.key]?.[2] === fingerprint(one.object)));
      if (!isNew && isSame && this.#areAsLeft(uid, entry, keys) && owned.size <= keys.length) {
        this.#record.set(uid, handled(job, trigger, { ...entry, ...made }));
        return poll;
      }
    }
    if (isNew && wanted && owned.size === 0 && (await this.#createAll(trigger, wanted, made))) return poll;
    return this.#pace.waitFor(uid) ?? (await this.#repair(trigger, due)) ?? poll;
  }

  /** Resolves to whether every name was free. */
  async #createAll(trigger: Trigger, wanted: Wanted[], made: Partial<Entry>): Promise<boolean> {
    const objects: Objects = {};
    for (const one of wanted) {
      const stored = await create(this.#job, one).catch(() => undefined);
      if (typeof stored === "object") objects[one.key] = noteOf(one, stored);
    }
    const isDone = Object.keys(objects).length === wanted.length;
    const entry = { ...made, inputs: isDone ? made.inputs : undefined, objects };
    this.#record.set(trigger.seen.uid, handled(this.#job, trigger, entry));
    return isDone;
  }

  async #repair({ kind, seen }: Trigger, due: Due | undefined): Promise<number | void> {
    const job = this.#job;
    const { uid } = seen;
    const [stored] = await Promise.all([getOfServed(job.client, kind, seen, job.signal), confirmPolicy(job)]);
    const trigger = stored && { kind, seen: toSeen(stored) };
    if (trigger?.seen.uid !== uid || trigger.seen.stamp !== seen.stamp || trigger.seen.isGoing) {
      throw new Stale("the trigger has changed");
    }
    const entry = this.#record.get(uid);
    const { verdict, wanted, sourced, made } = await this.#plan(trigger, due, entry, true);
    const owned = [...this.#downstream.of(uid)];
    if (!wanted) {
      const { judgement, hasLookedUp } = verdict;
      // The objects are deleted only if the trigger itself stopped matching. A lookup may have seen the rule's own
      // objects, and an exception only says not to act.
      const isLeftOut = judgement.result === "unmatched" || (judgement.result === "skip" && !judgement.exceptions);
      const isReleased = isLeftOut && !hasLookedUp && entry?.stamp !== seen.stamp;
      for (const [, one] of owned) {
        if (isReleased || sourced.missing.has(sourceOf(objectOf(one.seen)) ?? "/")) await remove(job, one);
      }
      passed(job, verdict);
      return this.#record.set(uid, handled(job, trigger, isReleased ? {} : entry));
    }

    const objects: Objects = {};
    const errors: unknown[] = [];
    for (const one of wanted) {
      const former = entry?.objects?.[one.key];
      const note = await this.#put(one, uid, former).catch((error: unknown) => (errors.push(error), former));
      if (note) objects[one.key] = note;
    }
    const isDone = errors.length === 0 && wanted.every(({ key }) => objects[key]);
    this.#record.set(uid, handled(job, trigger, { ...made, inputs: isDone ? made.inputs : undefined, objects }));
    // After a failed write nothing is deleted, since the object that replaces it may be missing.
    if (errors.length > 0) throw errors[0];
    for (const [key, one] of owned) if (!wanted.some((each) => each.key === key)) await remove(job, one);
    return isDone ? undefined : POLL_INTERVAL;
  }

  /** Undefined if the object is not the rule's to write. */
  async #put(wanted: Wanted, uid: string, former: Objects[string] | undefined): Promise<Objects[string] | undefined> {
    const job = this.#job;
    const { kind, object } = wanted;
    if (!object.metadata?.name) throw new Error(`a synchronized ${resourceName(kind)} needs a name`);
    const existing = await getOfServed(job.client, kind, object.metadata, job.signal);
    if (!existing) {
      const stored = await create(job, wanted);
      if (stored === "exists") throw new Stale("another has just created it");
      return stored === "ending" ? undefined : noteOf(wanted, stored);
    }
    if (existing.metadata?.deletionTimestamp) return undefined;
    if (String(noteOf(wanted, existing)) === String(former)) return former;

    const madeFor = triggerUidOf(existing, ownerOf(job));
    const isOwn = madeFor === uid || former?.[0] === existing.metadata?.uid;
    // A trigger that was deleted and made again, as by a restore, gets the objects of the first.
    if (isOwn || (madeFor && (await isTriggerGone(job, madeFor, triggerOf(existing))))) {
      return noteOf(wanted, await update(job, wanted, existing));
    }
    job.tally.warn("NameTaken", `${titleOf(existing)} was not generated for this trigger, so it is left alone.`);
    return undefined;
  }
}

const noteOf = ({ object }: Wanted, stored: RawObject): Objects[string] => [
  stored.metadata?.uid ?? "",
  stampOf(stored),
  fingerprint(object),
];
