// Without `synchronize` an object is made once, and is then its user's to change or delete.
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import type { Generating } from "../../policies/background.ts";
import type { Job } from "../job.ts";
import type { RuleRecord } from "../records.ts";
import type { Write } from "../triggers/kinds.ts";
import { handled, judge, passed, requestsFor, type Actor } from "../triggers/trigger.ts";
import { wantedFor } from "./objects.ts";
import { create } from "./write.ts";

export function generatorOnce(job: Job<Generating>, record: RuleRecord): Actor {
  /** By trigger: which of its objects are made, while others are not. Their names may be random. */
  const unfinished = new Map<string, Set<number>>();

  /** Resolves to the request that the rule applied to, if any. */
  async function generate(key: string, requests: AdmissionRequest[], isKept: boolean) {
    const verdict = await judge(job, requests);
    const { generated } = passed(job, verdict) ?? {};
    if (!generated?.length || !verdict.request) return undefined;
    const made = unfinished.get(key) ?? new Set();
    const errors: unknown[] = [];
    for (const [index, wanted] of wantedFor(job, verdict.request, generated, isKept).entries()) {
      if (made.has(index)) continue;
      await create(job, wanted).then(
        () => made.add(index),
        (error: unknown) => errors.push(error),
      );
    }
    unfinished.set(key, made);
    if (errors.length > 0) throw errors[0];
    unfinished.delete(key);
    return verdict.request;
  }

  return {
    async handle(trigger, due) {
      const { uid } = trigger.seen;
      const entry = record.get(uid);
      if (!due || entry?.operation) return;
      const request = await generate(uid, requestsFor(trigger, due), true);
      record.set(uid, handled(job, trigger, { operation: request?.operation as Write | undefined }));
    },
    async handleOnce(request) {
      await generate(request.uid, [request], false);
    },
  };
}
