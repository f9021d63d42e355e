export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
}

interface StoredMetadata {
  name: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** A namespace's request for a name and everything below it. */
export interface Domain {
  apiVersion?: string;
  kind?: string;
  metadata: StoredMetadata & { namespace: string };
  spec: { domainName: string; sharedWith?: string[]; delegateTo?: string[] };
  status?: { conditions?: Condition[] };
}

export const readyCondition = ({ status }: Domain) => status?.conditions?.find(({ type }) => type === "Ready");

/** The controller has seen this generation, and will not grant it as things stand. */
export function isDeclined(domain: Domain): boolean {
  const ready = readyCondition(domain);
  return ready?.status === "False" && ready.observedGeneration === domain.metadata.generation;
}

/** Pending admits nothing yet. Releasing admits nothing more, but still keeps others out. */
export type ClaimState = "Pending" | "Granted" | "Releasing";

/** The controller's record of who holds a name. It is named after the domain, so only one can exist. */
export interface DomainClaim {
  apiVersion?: string;
  kind?: string;
  metadata: StoredMetadata;
  spec: {
    namespace: string;
    state: ClaimState;
    sharedWith?: string[];
    delegateTo?: string[];
    /** The Domain that the lists were copied from. */
    source?: { name: string; uid?: string; generation?: number };
  };
}

/** What decisions need of a DomainClaim. */
export interface Claim {
  name: string;
  namespace: string;
  state: ClaimState;
  sharedWith: readonly string[];
  delegateTo: readonly string[];
}

/** Most lists are empty; sharing one saves a replica two arrays for each Domain. */
const NONE: readonly string[] = Object.freeze([]);
export const compact = (list: readonly string[] | undefined) => (list?.length ? list : NONE);

export function claimOf({ metadata, spec }: DomainClaim): Claim {
  const { namespace, state } = spec;
  return {
    name: metadata.name,
    namespace,
    state,
    sharedWith: compact(spec.sharedWith),
    delegateTo: compact(spec.delegateTo),
  };
}
