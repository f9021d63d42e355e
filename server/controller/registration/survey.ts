import pMap from "p-map";
import type { Advertisement, Entry } from "../../entries/entry.ts";
import { entryAt } from "../../probe/advertised.ts";
import { PER_SERVER, type Connections } from "../../probe/connection.ts";
import { fetchAdvertisement, probeEntry, ProbeError, type Target } from "../../probe/direct.ts";
import type { Replica } from "../../probe/replicas.ts";
import { messageOf } from "../../support/errors.ts";
import type { ControllerContext } from "../duty.ts";
import { REPLICA_TIMEOUT, targetOf } from "../targets.ts";

export interface Reply {
  name: string;
  target: Target;
  advertisement: Advertisement;
}

export interface Survey {
  replies: Reply[];
  /** Whether every ready replica answered. */
  isComplete: boolean;
  /** The advertisements that registration follows. */
  offers: Advertisement[];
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

/** Asks the ready replicas what they serve. */
export async function surveyReplicas(
  { installation, log }: ControllerContext,
  replicas: Replica[],
  { ca, connections, proved, signal }: SurveyOptions,
): Promise<Survey> {
  function report(replica: string, error: unknown): undefined {
    signal.throwIfAborted();
    log.warn({ replica, error: messageOf(error) }, "a ready replica holds up registration");
  }

  const asked = await pMap(replicas, async (replica) => {
    const target = { ...targetOf(replica, installation, ca), connections, timeout: REPLICA_TIMEOUT };
    const advertisement = await fetchAdvertisement(target, signal).catch((error) => report(replica.name, error));
    return advertisement && { name: replica.name, target, advertisement };
  });
  const replies = asked.filter((reply) => reply !== undefined);
  const isComplete = replies.length === asked.length;

  async function unprovedOn({ name, target, advertisement }: Reply, entries: Entry[]) {
    let timeouts = 0;
    async function answers(entry: Entry): Promise<boolean> {
      // It is a revision ahead or behind, and will answer that path with the rules that it has.
      if (advertisement.revisions && !entryAt(entry.path, advertisement)) return true;
      if (timeouts >= MOST_TIMEOUTS) return false;
      try {
        await probeEntry(target, entry, signal);
        timeouts = 0;
        return true;
      } catch (error) {
        timeouts = error instanceof ProbeError && error.diagnosis.cause === "timed-out" ? timeouts + 1 : 0;
        if (isExcused(entry, advertisement, proved)) return true;
        report(name, error);
        return false;
      }
    }
    const answered = await pMap(entries, answers, PER_SERVER);
    return entries.filter((_, index) => !answered[index]).map(({ path }) => path);
  }

  const advertisements = replies.map(({ advertisement }) => advertisement);
  return {
    replies,
    isComplete,
    offers: offersAmong(advertisements, isComplete, proved),
    unproved: async (entries) => (await pMap(replies, (reply) => unprovedOn(reply, entries))).flat(),
  };
}

/**
 * A rollout changes an entry once all replicas agree, and a silent one may serve anything. But replicas whose rules
 * change while they serve might never be seen to agree, so one of them speaks for all that have its hash.
 */
export function offersAmong(advertisements: Advertisement[], isComplete: boolean, proved?: string): Advertisement[] {
  const hashes = new Set(advertisements.map(({ ruleSet }) => ruleSet));
  const isSettled = isComplete && hashes.size === 1;
  const chosen = advertisements.find(({ ruleSet, revisions }) => revisions && (isSettled || ruleSet === proved));
  if (chosen) return [chosen];
  return isComplete ? advertisements : [];
}

/** A degraded rule cannot answer its probe. That stalls only a new rule set, and only where it would refuse writes. */
function isExcused({ rules, webhook }: Entry, { ruleSet, degraded = [] }: Advertisement, proved: string | undefined) {
  const isDegraded = degraded.some(({ rule }) => rules.includes(rule));
  return isDegraded && (ruleSet === proved || webhook.failurePolicy === "Ignore");
}
