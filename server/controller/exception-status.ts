// Keeps each RuleException's status: whether it is valid, whether it has expired, and what it excused in the last audit.
import { isDeepStrictEqual } from "node:util";
import { MOST_OBJECTS, type Judgement } from "../audit/protocol.ts";
import { hasExpired, RULE_EXCEPTIONS, ruleExceptionSchema } from "../engine/exception.ts";
import type { ExceptionStatus, RuleException } from "../engine/exception.ts";
import { hasStatus } from "../kube/client.ts";
import type { RawObject, Resource } from "../kube/object.ts";
import { listStored } from "../kube/stored.ts";
import { truncate } from "../support/text.ts";
import { MINUTE } from "../support/time.ts";
import { askReplicas } from "./audit/replicas.ts";
import type { ControllerContext, Duty } from "./duty.ts";
import { reconcile } from "./reconcile.ts";

export interface Audited {
  /** On the wall clock. An exception that was made later had no part in the audit. */
  startedAt: number;
  /** By the exception's name. */
  excusedObjects: ReadonlyMap<string, number>;
}

type Findings = Judgement["findings"];

/** These findings of the rule `rule-exception` leave an exception valid. */
const REMARKS = ["expired", "too-wide"];

const LONGEST_MESSAGE = 1000;
const LONGEST_PAUSE = 10 * MINUTE;

export function statusOf(exception: RuleException, findings: Findings, audited?: Audited): ExceptionStatus {
  const { metadata: { name = "", generation, creationTimestamp = "" } = {}, spec, status } = exception;
  const own = findings.filter(({ rule, code }) => rule === "rule-exception" && code !== "expired");
  const message = own.map((one) => `${one.field}: ${one.message} ${one.remedy}`.trim()).join(" ");
  const wasAudited = audited && Date.parse(creationTimestamp) <= audited.startedAt;
  return {
    observedGeneration: generation,
    valid: ruleExceptionSchema.safeParse(exception).success && own.every(({ code }) => REMARKS.includes(code)),
    expired: hasExpired(spec.expires),
    message: truncate(message, LONGEST_MESSAGE) || undefined,
    excusedObjects: wasAudited ? (audited.excusedObjects.get(name) ?? 0) : status?.excusedObjects,
  };
}

const versionOf = ({ metadata }: RuleException) => `${metadata?.uid} ${metadata?.generation}`;

export class ExceptionStatuses {
  #audited?: Audited;
  /** Only a replica knows the modules' rules, so one is asked about each version of an exception. */
  #findings = new Map<string, Findings>();
  #wake = () => {};

  readonly onAudited = (audited: Audited): void => {
    this.#audited = audited;
    // The rules may have changed since.
    this.#findings = new Map();
    this.#wake();
  };

  readonly duty = (context: ControllerContext): Duty => {
    return (term) => {
      [this.#audited, this.#findings] = [undefined, new Map()];
      return reconcile(context, [[RULE_EXCEPTIONS, {}]], (signal, wake) => this.#pass(context, signal, wake), term);
    };
  };

  async #pass({ client, installation }: ControllerContext, signal: AbortSignal, wake: () => void): Promise<number> {
    this.#wake = wake;
    const [all, findings] = [await listStored(client, RULE_EXCEPTIONS), this.#findings];
    const ask = askReplicas(client, installation, signal);
    const unjudged = all.filter((exception) => !findings.has(versionOf(exception)));
    for (let batch; (batch = unjudged.splice(0, MOST_OBJECTS)).length > 0;) {
      const { judgements } = await ask({
        kind: RULE_EXCEPTIONS as Resource<never>,
        objects: batch as object[] as RawObject[],
      });
      batch.forEach((exception, index) => findings.set(versionOf(exception), judgements[index]?.findings ?? []));
    }

    const now = Date.now();
    for (const exception of all) {
      const status = statusOf(exception, findings.get(versionOf(exception)) ?? [], this.#audited);
      if (isDeepStrictEqual(JSON.parse(JSON.stringify(status)), exception.status)) continue;
      const { name, resourceVersion } = exception.metadata ?? {};
      const patch = { metadata: { resourceVersion }, status: { ...status, message: status.message ?? null } };
      await client
        .patch(RULE_EXCEPTIONS, { name }, "merge", patch, { subresource: "status", signal })
        .catch((error: unknown) => {
          // It has changed or gone, and the watch brings another pass.
          if (!hasStatus(error, 404) && !hasStatus(error, 409)) throw error;
        });
    }
    const waits = all.map(({ spec }) => Date.parse(spec.expires ?? "") - now).filter((wait) => wait > 0);
    return waits.reduce((least, wait) => Math.min(least, wait), LONGEST_PAUSE);
  }
}
