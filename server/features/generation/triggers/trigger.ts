// A trigger, as a rule's actor is given it, and the rule's judgement of it.
import { probeRequest } from "../../../entries/evidence.ts";
import type { AdmissionRequest, User } from "../../../kube/admission-review.ts";
import { resourceName, type RawObject, type Resource } from "../../../kube/object.ts";
import { unlessAborted } from "../../../support/time.ts";
import type { Judgement } from "../../policies/policy.ts";
import type { World } from "../../policies/world.ts";
import { generationOf, type Job } from "../job.ts";
import type { Entry } from "../records.ts";
import { objectOf, type Seen } from "../watches.ts";
import { Reading } from "../worlds.ts";
import type { Write } from "./kinds.ts";

export interface Trigger {
  kind: Resource;
  seen: Seen;
}

/** A write that the rule has yet to handle. */
export interface Due {
  operations: Write[];
  /** It is a trigger only because it exists. */
  isExisting?: boolean;
  user?: User;
  /** The object itself unless given. */
  oldObject?: RawObject;
}

/** What a rule does with its triggers. A method that rejects is called again later. */
export interface Actor {
  /** With nothing due, something else about the trigger may have changed. It may return when to be called again. */
  handle(trigger: Trigger, due: Due | undefined): Promise<number | void>;
  /** For a request that leaves no object to come back to: a deletion, a connection, or a write of a subresource. */
  handleOnce(request: AdmissionRequest): Promise<void>;
  /** The trigger with this UID is in no cache. */
  retire?(uid: string): Promise<void>;
  /** Resolves once it can begin. */
  loaded?: Promise<unknown>;
}

export function requestsFor({ kind, seen }: Trigger, { operations, user = {}, oldObject }: Due): AdmissionRequest[] {
  const object = objectOf(seen);
  return operations.map((operation) => ({
    ...probeRequest({ resource: kind, operation, object, oldObject }),
    // The API server gives a Namespace's own name.
    namespace: resourceName(kind) === "namespaces" ? seen.name : seen.namespace,
    userInfo: user,
    dryRun: false,
  }));
}

export interface Verdict {
  judgement: Judgement;
  request?: AdmissionRequest;
  hasLookedUp: boolean;
}

/** The judgement of the first request that the rule applies to. It rejects if a lookup failed. */
export async function judge(job: Job, requests: AdmissionRequest[], over = (world: World) => world): Promise<Verdict> {
  const verdict: Verdict = { judgement: { result: "unmatched" }, hasLookedUp: false };
  for (const request of requests) {
    const reading = new Reading(over(await job.worldFor(request.userInfo ?? {})));
    const judgement = await unlessAborted(Promise.resolve(job.rule.judge(request, reading.world)), job.signal);
    reading.throwIfFailed();
    verdict.hasLookedUp ||= reading.hasLookedUp;
    if (judgement.result !== "unmatched") Object.assign(verdict, { judgement, request });
    if (judgement.result !== "unmatched" && judgement.result !== "skip") break;
  }
  return verdict;
}

/** An error that rests on a lookup may pass, so it throws. Any other would only recur, and is reported once. */
export function passed(job: Job, { judgement, request, hasLookedUp }: Verdict) {
  if (judgement.result !== "error") return judgement.result === "pass" ? judgement : undefined;
  const message = `${job.rule.name && `${job.rule.name}: `}${request?.kind?.kind} ${request?.name}: ${judgement.reason}`;
  if (hasLookedUp) throw new Error(message);
  job.tally.warn("Failed", message);
  return undefined;
}

/** The entry which says that the trigger has been handled as it now is. */
export function handled(job: Job, { kind, seen }: Trigger, former: Partial<Entry> = {}): Entry {
  const trigger: Entry["trigger"] = [resourceName(kind), seen.namespace ?? "", seen.name];
  return { ...former, trigger, stamp: seen.stamp, generation: generationOf(job) };
}
