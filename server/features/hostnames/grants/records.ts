import { delegatorOf } from "../model/delegation.ts";
import {
  claimOf,
  compact,
  isDeclined,
  type Claim,
  type Condition,
  type Domain,
  type DomainClaim,
} from "../model/domain.ts";
import type { Request } from "../model/in-use.ts";

/** What the controller keeps of a Domain. */
export interface DomainRecord extends Request {
  domainName: string;
  uid: string;
  delegatedBy: string | undefined;
  declined: boolean;
  object: Domain;
}

/** What the controller keeps of a DomainClaim. */
export interface ClaimRecord extends Claim {
  object: DomainClaim;
  /** When this process first saw this spec, on its monotonic clock. No other machine's clock is ever read. */
  seenAt: number;
}

export function domainRecord(domain: Domain): DomainRecord {
  const { apiVersion, kind, metadata, spec, status } = domain;
  const { name, namespace, uid = "", resourceVersion, generation, creationTimestamp } = metadata;
  const identity = { name, namespace, uid, resourceVersion, generation, creationTimestamp };
  return {
    name: spec.domainName,
    domainName: spec.domainName,
    namespace,
    uid,
    sharedWith: compact(spec.sharedWith),
    delegateTo: compact(spec.delegateTo),
    delegatedBy: delegatorOf(metadata),
    declined: isDeclined(domain),
    object: { apiVersion, kind, metadata: identity, spec, status },
  };
}

export function claimRecord(claim: DomainClaim, earlier: ClaimRecord | undefined): ClaimRecord {
  const { name, uid, resourceVersion, generation, labels, annotations } = claim.metadata;
  const object = { metadata: { name, uid, resourceVersion, generation, labels, annotations }, spec: claim.spec };
  const seenAt = earlier && isSameSpec(earlier.object, claim) ? earlier.seenAt : performance.now();
  return { ...claimOf(claim), object, seenAt };
}

type Versioned = { metadata: { uid?: string; generation?: number } } | undefined;

/** Whether two readings are of one object with one spec, or both found nothing. */
export function isSameSpec(a: Versioned, b: Versioned): boolean {
  return a?.metadata.uid === b?.metadata.uid && a?.metadata.generation === b?.metadata.generation;
}

export function conditionOf(domain: DomainRecord | undefined, type: "Ready" | "Verified"): Condition | undefined {
  return domain?.object.status?.conditions?.find((condition) => condition.type === type);
}

export function isReady(domain: DomainRecord | undefined): boolean {
  return conditionOf(domain, "Ready")?.status === "True";
}
