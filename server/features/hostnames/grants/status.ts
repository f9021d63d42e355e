import type { ControllerContext } from "../../../controller/duty.ts";
import { recordEvent } from "../../../controller/events.ts";
import { hasStatus } from "../../../kube/client.ts";
import { timestampOf } from "../../../kube/object.ts";
import { messageOf } from "../../../support/errors.ts";
import { DELEGATED_BY } from "../model/delegation.ts";
import type { Condition } from "../model/domain.ts";
import { DOMAIN_CLAIMS, DOMAINS } from "../model/resources.ts";
import type { StatusCondition } from "./conditions.ts";
import { isReady, type ClaimRecord, type DomainRecord } from "./records.ts";

/** Writes the wanted conditions to the Domain, unless it has them already, and records what is new as Events. */
export async function report(
  { client, log }: ControllerContext,
  domain: DomainRecord,
  wanted: StatusCondition[],
  claim: ClaimRecord | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { object } = domain;
  const before = object.status?.conditions ?? [];
  const observedGeneration = object.metadata.generation;
  const changed = wanted.filter((one) => !before.some((condition) => saysTheSame(condition, one)));
  const isCurrent = before.every((condition) => condition.observedGeneration === observedGeneration);
  if (changed.length === 0 && before.length === wanted.length && isCurrent) return;

  if (isReady(domain) && changed.some(({ type, status }) => type === "Ready" && status !== "True")) {
    // Another leader may have granted it, with a claim that this one's watch has yet to show.
    const live = await client.get(DOMAIN_CLAIMS, { name: domain.name }, { signal });
    if (live?.metadata.resourceVersion !== claim?.object.metadata.resourceVersion) return;
  }

  const conditions = wanted.map((one) => ({
    ...one,
    observedGeneration,
    lastTransitionTime: since(one, before),
  }));
  await client.replace(DOMAINS, { ...object, status: { conditions } }, { subresource: "status", signal });

  // A grant implies that the proof was found, so it gets one Event and not two.
  const [first] = changed;
  if (!first) return;
  const type = first.status === "True" ? "Normal" : "Warning";
  await recordEvent(client, object, { type, reason: first.reason, message: first.message }, signal).catch(
    (error: unknown) => {
      // A namespace that is being deleted, or is out of quota, takes no Events. The condition says the same.
      log.debug({ domain: domain.name, error: messageOf(error) }, "could not record an Event");
    },
  );
}

/** Resolves to whether it was written. Another webhook may refuse the write, which must not hold up the status. */
export async function recordDelegation(
  { client, log }: ControllerContext,
  { domain, by }: { domain: DomainRecord; by: string },
  signal: AbortSignal,
): Promise<boolean> {
  const { metadata } = domain.object;
  const patch = { metadata: { resourceVersion: metadata.resourceVersion, annotations: { [DELEGATED_BY]: by } } };
  try {
    await client.patch(DOMAINS, metadata, "merge", patch, { signal });
    return true;
  } catch (error) {
    if (hasStatus(error, 404, 409)) throw error;
    log.warn({ domain: domain.name, error: messageOf(error) }, "could not record who delegated a Domain");
    return false;
  }
}

function saysTheSame(a: StatusCondition, b: StatusCondition): boolean {
  return a.type === b.type && a.status === b.status && a.reason === b.reason && a.message === b.message;
}

function since({ type, status }: StatusCondition, before: Condition[]): string {
  const unchanged = before.find((condition) => condition.type === type && condition.status === status);
  return unchanged?.lastTransitionTime ?? timestampOf(new Date());
}
