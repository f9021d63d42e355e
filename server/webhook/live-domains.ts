import { DOMAINS } from "../admission/resources.ts";
import { summarize, type DomainSummary } from "../hostnames/domain-index.ts";
import type { KubeClient } from "../kube/client.ts";
import { pause, SECOND, withDeadline } from "../support/time.ts";

/** The least time between two reads of a namespace. A flood of refusals then costs 20 calls a second at most. */
const SPACING = 50;

/** Nobody waits for a read longer than a review's timeout. */
const READ_TIMEOUT = 5 * SECOND;

interface Lane {
  /** Resolves when the next read may start. */
  free: Promise<void>;
  /** The read that has not started yet, which every caller until then shares. */
  next?: Promise<DomainSummary[]>;
}

/** Reads a namespace's Domains from the API server. The read always starts after the call, so it misses no write. */
export function liveDomains(client: KubeClient): (namespace: string) => Promise<DomainSummary[]> {
  const lanes = new Map<string, Lane>();

  async function read(namespace: string, lane: Lane): Promise<DomainSummary[]> {
    await lane.free;
    const domains = withDeadline(READ_TIMEOUT, undefined, (signal) => client.list(DOMAINS, { namespace, signal }));
    lane.next = undefined;
    lane.free = Promise.allSettled([domains, pause(SPACING)]).then(() => {
      if (!lane.next) lanes.delete(namespace);
    });
    return (await domains).map(summarize);
  }

  return (namespace) => {
    const lane = lanes.get(namespace) ?? { free: Promise.resolve() };
    lanes.set(namespace, lane);
    return (lane.next ??= read(namespace, lane));
  };
}
