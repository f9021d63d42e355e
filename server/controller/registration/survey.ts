import pMap from "p-map";
import type { Advertisement, Entry } from "../../entries/entry.ts";
import { PER_SERVER, type Connections } from "../../probe/connection.ts";
import { fetchAdvertisement, probeEntry, ProbeError, type Target } from "../../probe/direct.ts";
import { entryAt } from "../../probe/layout.ts";
import type { Replica } from "../../probe/replicas.ts";
import { messageOf } from "../../support/errors.ts";
import type { ControllerContext } from "../duty.ts";
import { REPLICA_TIMEOUT, targetOf } from "../targets.ts";

export interface Survey {
  /** By the replica's name. */
  advertisements: ReadonlyMap<string, Advertisement>;
  /** The paths of those entries whose probe some replica does not answer. */
  unproved(entries: Entry[]): Promise<string[]>;
}

export interface SurveyOptions {
  ca: string;
  /** They must be new, since a certificate is checked only at the handshake. */
  connections: Connections;
  /** The hash of the last rule set that was proved. */
  proved: string | undefined;
  signal: AbortSignal;
}

/** A replica that lets this many probes in a row time out is frozen, and is not kept waiting for on the others. */
const MOST_TIMEOUTS = 2 * PER_SERVER.concurrency;

/** Asks the replicas what they serve. Undefined unless all of them answer, since a silent one may serve anything. */
export async function surveyReplicas(
  { installation, log }: ControllerContext,
  replicas: Replica[],
  { ca, connections, proved, signal }: SurveyOptions,
): Promise<Survey | undefined> {
  function report(replica: string, error: unknown): undefined {
    signal.throwIfAborted();
    log.warn({ replica, error: messageOf(error) }, "a ready replica holds up registration");
  }

  const replies = await pMap(replicas, async (replica) => {
    const target = { ...targetOf(replica, installation, ca), connections, timeout: REPLICA_TIMEOUT };
    const advertisement = await fetchAdvertisement(target, signal).catch((error) => report(replica.name, error));
    return advertisement && { name: replica.name, target, advertisement };
  });
  if (!replies.every((reply) => reply !== undefined)) return undefined;

  async function unprovedOn(replica: string, target: Target, advertisement: Advertisement, entries: Entry[]) {
    let timeouts = 0;
    async function answers({ path }: Entry): Promise<boolean> {
      const entry = entryAt(path, advertisement, "entries");
      if (!entry || timeouts >= MOST_TIMEOUTS) return false;
      try {
        await probeEntry(target, entry, signal);
        timeouts = 0;
        return true;
      } catch (error) {
        timeouts = error instanceof ProbeError && error.diagnosis.cause === "timed-out" ? timeouts + 1 : 0;
        if (isExcused(entry, advertisement, proved)) return true;
        report(replica, error);
        return false;
      }
    }
    const answered = await pMap(entries, answers, PER_SERVER);
    return entries.filter((_, index) => !answered[index]).map(({ path }) => path);
  }

  return {
    advertisements: new Map(replies.map(({ name, advertisement }) => [name, advertisement])),
    async unproved(entries) {
      const paths = await pMap(replies, (one) => unprovedOn(one.name, one.target, one.advertisement, entries));
      return paths.flat();
    },
  };
}

/** A degraded rule cannot answer its probe. That stalls only a new rule set, and only where it would refuse writes. */
function isExcused({ rules, webhook }: Entry, { ruleSet, degraded = [] }: Advertisement, proved: string | undefined) {
  const isDegraded = degraded.some(({ rule }) => rules?.includes(rule));
  return isDegraded && (ruleSet === proved || webhook.failurePolicy === "Ignore");
}
