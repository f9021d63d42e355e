// A policy's Ready condition.
import type { Remark } from "../../../entries/entry.ts";
import { timestampOf } from "../../../kube/object.ts";
import { fieldsOf, listOf, type Fields } from "../../../support/json.ts";

export const IN_FORCE: Remark = {
  isFault: false,
  reason: "InForce",
  message: "Every replica runs it, and the API server calls them.",
};

export const PENDING: Remark = {
  isFault: true,
  reason: "Pending",
  message: "A replica does not run this generation yet, or an API server does not call it. `gatehouse gate` says why.",
};

/** Each of Kyverno's CRDs stores only one of the two places. */
const conditionsIn = (status: unknown) =>
  listOf(fieldsOf(fieldsOf(status)["conditionStatus"] ?? status)["conditions"]).map(fieldsOf);

export const readyIn = (status: unknown): Fields => conditionsIn(status).find(({ type }) => type === "Ready") ?? {};

/** The merge patch that makes the status say this, or undefined if it does. Others' conditions stay. */
export function statusPatch(status: unknown, generation: number, { isFault, reason, message }: Remark, now: Date) {
  const before = readyIn(status);
  const wanted = { type: "Ready", status: isFault ? "False" : "True", reason, message, observedGeneration: generation };
  if (Object.entries(wanted).every(([field, value]) => before[field] === value)) return undefined;

  const lastTransitionTime = before["status"] === wanted.status ? before["lastTransitionTime"] : timestampOf(now);
  const ready = { ...wanted, lastTransitionTime };
  const withReady = (conditions: Fields[]) => [...conditions.filter(({ type }) => type !== "Ready"), ready];
  return {
    conditions: withReady(listOf(fieldsOf(status)["conditions"]).map(fieldsOf)),
    conditionStatus: { ready: !isFault, message, conditions: withReady(conditionsIn(status)) },
  };
}
