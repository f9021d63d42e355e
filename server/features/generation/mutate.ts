// Changes the targets of a rule, once for each write of a trigger.
import { isDeepStrictEqual } from "node:util";
import type { AdmissionRequest } from "../../kube/admission-review.ts";
import { hasStatus } from "../../kube/client.ts";
import { titleOf } from "../../kube/object.ts";
import type { Changed, Mutating } from "../policies/background.ts";
import { confirmPolicy, getOfServed } from "./confirm.ts";
import type { Job } from "./job.ts";
import { isOffLimits, kindToWrite } from "./reach.ts";
import type { RuleRecord } from "./records.ts";
import { Stale } from "./stale.ts";
import { handled, judge, passed, requestsFor, type Actor } from "./triggers/trigger.ts";
import { stampOf } from "./watches.ts";

export function mutator(job: Job<Mutating>, record: RuleRecord): Actor {
  const { client, ownWrites, tally, signal } = job;
  /** By trigger: the targets that are done, while others are not. A patch may do harm if it is applied twice. */
  const unfinished = new Map<string, { write: string; done: Set<string> }>();

  async function change({ before, after, subresource }: Changed): Promise<void> {
    const kind = kindToWrite(job, before);
    // A patch cannot turn to another object, and the version keeps it from undoing another's write.
    const { name, namespace, uid, resourceVersion } = before.metadata ?? {};
    const { apiVersion } = before;
    const metadata = { ...after.metadata, name, namespace, uid, resourceVersion };
    const object = { ...after, apiVersion, kind: kind.kind, metadata };
    const stored = await ownWrites.track(object, client.replace(kind, object, { subresource, signal }));
    if (stored.metadata?.resourceVersion !== resourceVersion) tally.did("Mutated", titleOf(object));
  }

  /** Resolves to whether the rule got as far as looking for its targets. */
  async function mutate(key: string, write: string, requests: AdmissionRequest[], confirm?: () => Promise<void>) {
    const verdict = await judge(job, requests);
    const { changed = [] } = passed(job, verdict) ?? {};
    const former = unfinished.get(key);
    const done = former?.write === write ? former.done : new Set<string>();
    const uidOf = ({ before }: Changed) => before.metadata?.uid ?? "";
    const pending = changed.filter(
      (one) => !done.has(uidOf(one)) && !isOffLimits(job, one.before) && !isDeepStrictEqual(one.before, one.after),
    );
    if (pending.length > 0) await Promise.all([confirmPolicy(job), done.size === 0 && confirm?.()]);
    const errors: unknown[] = [];
    for (const one of pending) {
      await change(one).then(
        () => done.add(uidOf(one)),
        (error: unknown) => hasStatus(error, 404) || errors.push(error),
      );
    }
    unfinished.set(key, { write, done });
    if (errors.length > 0) throw errors[0];
    unfinished.delete(key);
    return verdict.hasLookedUp;
  }

  let hasRunForExisting = Promise.resolve(false);

  return {
    async handle(trigger, due) {
      const { kind, seen } = trigger;
      if (!due) return;
      // If the patch ignores its trigger, all existing triggers share one run. Otherwise each would patch every target
      // again.
      const isShared = due.isExisting && job.rule.background.ignoresTrigger;
      const [key, write] = isShared ? ["existing", ""] : [seen.uid, seen.stamp];
      const run = () =>
        mutate(key, write, requestsFor(trigger, due), async () => {
          const stored = await getOfServed(client, kind, seen, signal);
          if (!stored || stampOf(stored) !== seen.stamp) throw new Stale("the trigger has changed");
        });
      await (isShared ? (hasRunForExisting = hasRunForExisting.then((hasRun) => hasRun || run(), run)) : run());
      record.set(seen.uid, handled(job, trigger));
    },
    async handleOnce(request) {
      await mutate(request.uid, "", [request]);
    },
  };
}
