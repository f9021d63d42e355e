// The hostnames that no Domain can cover until a person has chosen, grouped so that each choice is listed once.
import { nameProblem } from "../model/claimable.ts";
import { conflicts } from "../model/conflict.ts";
import type { Indexes } from "../model/in-use.ts";
import { lineage } from "../model/names.ts";
import type { Served } from "./survey.ts";

export interface Dispute {
  name: string;
  reason: keyof typeof REASONS;
  message: string;
  remedy: string;
  /** Those that use the name, and those left without a Domain because of it. */
  objects: { namespace: string; kind: string; name: string; hostname: string }[];
}

const REASONS = {
  unclaimable: {
    message: "No Domain can cover this hostname.",
    remedy: "Use a full DNS name, or serve it from a platform namespace.",
  },
  taken: {
    message: "Another namespace's Domain holds this name, or one above or below it.",
    remedy: "Add the namespace to that Domain's sharedWith or delegateTo, or remove the hostname.",
  },
  shared: {
    message: "Several namespaces serve this name.",
    remedy: "Claim it from a platform namespace with them in sharedWith, or remove the hostname from all but one.",
  },
  wildcard: {
    message: "One namespace's wildcard covers names that others serve.",
    remedy: "If it is a shared Gateway, add its namespace to platformNamespaces. Otherwise list its hostnames.",
  },
  nested: {
    message: "A Domain for this name would cover names that other namespaces serve.",
    remedy: "Claim it from a platform namespace, with this one in sharedWith and the others in delegateTo.",
  },
  "not-ready": {
    message: "The namespace has a Domain for this name, but it is not Ready.",
    remedy: "Run kubectl describe on the Domain to see what it waits for.",
  },
};

/** `left` are the hosts that have no Domain and can get none. `served` are all of them. */
export function disputesOver(left: Served[], served: Served[], indexes: Indexes): Dispute[] {
  const parties = new Map<string, Served[]>();
  for (const host of left) {
    const name = causeOf(host, indexes);
    if (!parties.get(name)?.push(host)) parties.set(name, [host]);
  }
  for (const host of served) parties.get(host.name)?.push(host);

  return [...parties.keys()].toSorted().map((name) => {
    const hosts = parties.get(name) ?? [];
    const reason = reasonFor(name, hosts, indexes);
    const objects = hosts.map(({ namespace, kind, objectName, hostname }) => {
      return [
        `${namespace} ${kind} ${objectName} ${hostname}`,
        { namespace, kind, name: objectName, hostname },
      ] as const;
    });
    return { name, reason, ...REASONS[reason], objects: [...new Map(objects).values()] };
  });
}

/** The name whose dispute must be settled before the host can have a Domain. */
function causeOf({ name, namespace }: Served, { uses, platformNamespaces }: Indexes): string {
  if (name === "") return name;
  const within = [...uses.within(name)];
  const foreign = within.filter((use) => use.namespace !== namespace);
  if (foreign.some((use) => use.name === name)) return name;

  const wildcards = uses.wildcardsOver(name).filter((use) => use.namespace !== namespace);
  const wildcard = wildcards.findLast((use) => !platformNamespaces.includes(use.namespace));
  if (wildcard) return wildcard.name;

  // Once the names that it shares below are settled, nothing else is in the way.
  const own = new Set(within.filter((use) => use.namespace === namespace).map((use) => use.name));
  return foreign[0] && foreign.every((use) => own.has(use.name)) ? foreign[0].name : name;
}

function reasonFor(name: string, hosts: Served[], indexes: Indexes): Dispute["reason"] {
  const { claims, domains, uses, platformNamespaces } = indexes;
  if (nameProblem(name)) return "unclaimable";
  const users = new Set(hosts.filter((host) => host.name === name).map(({ namespace }) => namespace));
  const inTheWay = [...users].flatMap((namespace) => [...conflicts(claims, { name, namespace }, platformNamespaces)]);
  if (inTheWay.some(({ relation }) => relation !== "above")) return "taken";
  if (users.size > 1) return "shared";
  if (hosts.some(({ namespace }) => !users.has(namespace))) return "wildcard";
  if ([...uses.within(name)].some(({ namespace }) => !users.has(namespace))) return "nested";
  const asking = lineage(name).flatMap((above) => domains.named(above));
  return asking.some(({ namespace }) => users.has(namespace)) ? "not-ready" : "taken";
}
