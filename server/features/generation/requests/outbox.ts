// A replica keeps the requests that only admission sees, until the leader has handled them. It writes nothing.
import { randomBytes } from "node:crypto";
import type { ActiveRule } from "../../../engine/active-rule.ts";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import type { RequestKeeper } from "../../../ruleset/source.ts";
import { MIB } from "../../../support/bytes.ts";
import { MINUTE } from "../../../support/time.ts";
import { registrable } from "../../policies/cluster/matches.ts";
import type { Policy, PolicyRule } from "../../policies/policy.ts";
import { carriedMatches } from "../triggers/kinds.ts";

const RULE = "carry-to-controller";

/** Outlasts a change of leader many times over. */
const KEPT_FOR = 10 * MINUTE;

const MOST = { bytes: 32 * MIB, bytesOfNamespace: 4 * MIB, inOneAnswer: 200 };

export interface Carried {
  id: string;
  request: AdmissionRequest;
  /** False if another of Gatehouse's entries refused the same request. */
  isAllowed: boolean;
}

export interface Collected {
  carried: Carried[];
  /** Since the last answer. */
  lost: number;
}

/** A rule that only makes the API server call. It has nothing to say, and a write passes if the call fails. */
export function carryingRules({ background, errors }: Policy): PolicyRule[] {
  const match = errors.length > 0 ? [] : background.flatMap(carriedMatches).flatMap(registrable);
  const judge = async () => ({ result: "unmatched" }) as const;
  return match.length > 0
    ? [{ name: RULE, phase: "validate", mode: "warn", onError: "admit", audit: false, match, judge }]
    : [];
}

export class Outbox implements RequestKeeper {
  readonly #kept = new Map<string, { json: string; namespace: string; at: number; givenTo?: string }>();
  readonly #bytesIn = new Map<string, number>();
  #bytes = 0;
  #lost = 0;
  #isInUse = false;

  hear(request: AdmissionRequest, rules: readonly ActiveRule[], isAllowed: boolean): void {
    const { operation, namespace = "", dryRun } = request;
    const carries = ({ name, tenant, operations }: ActiveRule) =>
      name.endsWith(`:${RULE}`) && operations.includes(operation) && (!tenant || tenant === namespace);
    // A write shows whether it happened. A connection leaves no trace, so the leader is told of its refusal.
    const isWanted = isAllowed ? rules.some(carries) : operation === "CONNECT" && this.#isInUse;
    if (dryRun || !isWanted) return;

    this.#expire();
    const id = randomBytes(6).toString("hex");
    const json = JSON.stringify({ id, request, isAllowed } satisfies Carried);
    const ofNamespace = this.#bytesIn.get(namespace) ?? 0;
    if (this.#bytes + json.length > MOST.bytes || ofNamespace > MOST.bytesOfNamespace) {
      this.#lost++;
      return;
    }
    this.#kept.set(id, { json, namespace, at: performance.now() });
    this.#count(namespace, json.length);
  }

  /** The JSON of a `Collected`. What one leader was given and has not finished, the next is given again. */
  collect(leader: string, done: readonly string[]): string {
    this.#isInUse = true;
    for (const id of done) this.#drop(id);
    this.#expire();
    const fresh = [...this.#kept.values()].filter(({ givenTo }) => givenTo !== leader).slice(0, MOST.inOneAnswer);
    for (const one of fresh) one.givenTo = leader;
    const answer = `{"lost":${this.#lost},"carried":[${fresh.map(({ json }) => json).join()}]}`;
    this.#lost = 0;
    return answer;
  }

  #expire(): void {
    for (const [id, { at }] of this.#kept) {
      if (performance.now() - at < KEPT_FOR) return;
      this.#drop(id);
      this.#lost++;
    }
  }

  #drop(id: string): void {
    const one = this.#kept.get(id);
    if (one) this.#count(one.namespace, -one.json.length);
    this.#kept.delete(id);
  }

  #count(namespace: string, bytes: number): void {
    const sum = (this.#bytesIn.get(namespace) ?? 0) + bytes;
    if (sum > 0) this.#bytesIn.set(namespace, sum);
    else this.#bytesIn.delete(namespace);
    this.#bytes += bytes;
  }
}
