import { isExempt, type Config } from "../../../config/schema.ts";
import { nameProblem } from "../model/claimable.ts";
import { conflicts } from "../model/conflict.ts";
import { hostTakenBy, type Indexes } from "../model/in-use.ts";
import { lineage } from "../model/names.ts";
import { access } from "../model/ownership.ts";
import { hasListeners } from "../model/resources.ts";
import type { HostnameState } from "../model/state.ts";
import { UseIndex } from "../model/use-index.ts";
import { disputesOver, type Dispute } from "./disputes.ts";
import type { Served } from "./survey.ts";

export interface Proposal {
  namespace: string;
  name: string;
}

export interface Adoption {
  /** By namespace and name. */
  proposals: Proposal[];
  disputes: Dispute[];
}

/**
 * Domains for what is served and not yet covered. Every hostname that they leave is in a dispute.
 * Each is for a served name: serving a.example.com and b.example.com gives no right to the rest of example.com.
 */
export function planAdoption(served: Served[], state: HostnameState, config: Config): Adoption {
  const { claims, domains } = state;
  const { platformNamespaces } = config;
  // A platform's listeners are there for tenants' routes to attach to, so they are in nobody's way.
  const isSharedGateway = ({ namespace, kind }: Served) => platformNamespaces.includes(namespace) && hasListeners(kind);
  const occupants = served.filter((host) => !isSharedGateway(host));
  const indexes = { claims, domains, platformNamespaces, uses: new UseIndex() };
  for (const host of occupants) indexes.uses.add(host);

  const policy = { platformNamespaces, unclaimed: "Deny" as const };
  const uncovered = occupants.filter(
    (host) => !isExempt(config, host.namespace) && access(claims, host.namespace, host, policy) !== "allowed",
  );

  const free = freeNames(uncovered, indexes);
  const proposals = new Map<string, Proposal>();
  const left: Served[] = [];
  for (const host of uncovered) {
    const { namespace } = host;
    const isAskedFor = domains.covering(host.name).some((domain) => domain.namespace === namespace);
    const name = lineage(host.name).findLast((above) => free.has(keyOf({ namespace, name: above })));
    if (isAskedFor || name === undefined) left.push(host);
    else proposals.set(name, { namespace, name });
  }

  return {
    proposals: [...proposals.values()].toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)),
    disputes: disputesOver(left, occupants, indexes),
  };
}

const keyOf = ({ namespace, name }: Proposal) => `${namespace} ${name}`;

/** The served names that their namespaces could be granted, and within which no other namespace serves one. */
function freeNames(hosts: Served[], indexes: Indexes): Set<string> {
  const distinct = new Map(hosts.map((host) => [keyOf(host), host]));
  return new Set([...distinct.values()].filter((host) => isFree(host, indexes)).map(keyOf));
}

function isFree(proposal: Proposal, indexes: Indexes): boolean {
  const [conflict] = conflicts(indexes.claims, proposal, indexes.platformNamespaces);
  if (conflict || nameProblem(proposal.name)) return false;
  for (const use of indexes.uses.within(proposal.name)) if (use.namespace !== proposal.namespace) return false;
  return !hostTakenBy({ ...proposal, sharedWith: [], delegateTo: [] }, indexes);
}
