// The leader fetches the requests that the replicas keep, and hands on those that took effect.
import { randomUUID } from "node:crypto";
import { findReadyReplicas } from "../../../controller/audit/replicas.ts";
import { targetOf } from "../../../controller/targets.ts";
import { covers, writtenBy } from "../../../entries/wildcard.ts";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import { Connections, exchange } from "../../../probe/connection.ts";
import { operationsOf } from "../../../rules/matches.ts";
import { CARRIED_PATH } from "../../../ruleset/source.ts";
import { messageOf } from "../../../support/errors.ts";
import { backoff, pause, SECOND } from "../../../support/time.ts";
import { getOfServed } from "../confirm.ts";
import type { Shared } from "../job.ts";
import type { Metrics } from "../metrics.ts";
import { carriedMatches } from "../triggers/kinds.ts";
import type { TriggeredRun } from "../triggers/run.ts";
import { judge } from "../triggers/trigger.ts";
import { hasHappened, rivalryOf } from "./happened.ts";
import type { Carried, Collected } from "./outbox.ts";

const POLL_INTERVAL = 200;

/** How soon a new replica is found. */
const LOOK_AGAIN = 2 * SECOND;

/** Long enough to have polled every replica, so that a competing request or a refusal is known. */
const SETTLE = 3 * POLL_INTERVAL;

/** The API server waits at most 30 s for another webhook. */
const GIVE_UP = 35 * SECOND;

const MOST_ACKNOWLEDGED = 400;

export interface Takers {
  runs(): TriggeredRun[];
  /** False while a policy is starting, which might want a request of that namespace. */
  isSettled(namespace?: string): boolean;
}

export async function collectRequests(shared: Shared, metrics: Metrics, takers: Takers, signal: AbortSignal) {
  const { client, installation, api, log } = shared;
  const connections = new Connections({ keepAlive: true });
  const active = new Set<string>();
  /** The last request heard of, by its `rivalryOf` key. */
  const latest = new Map<string, Carried>();
  const done = new Map<string, string[]>();
  /**
   * The name under which this leader polls each replica. After a failed poll it takes a new one, so that the replica
   * sends again what may have been lost.
   */
  const names = new Map<string, string>();
  const self = `system:serviceaccount:${installation.namespace}:${installation.controller}`;

  function takersOf(request: AdmissionRequest): TriggeredRun[] {
    return takers.runs().filter(({ job: { rule, tenant } }) => {
      if (tenant && tenant !== request.namespace) return false;
      if (rule.background.skipsOwnWrites && request.userInfo?.username === self) return false;
      return carriedMatches(rule).some(
        (one) => covers(one, writtenBy(request)) && operationsOf(one).includes(request.operation),
      );
    });
  }

  async function isWanted(request: AdmissionRequest): Promise<boolean> {
    for (const { job } of takersOf(request)) {
      const verdict = await judge(job, [request]).catch(() => undefined);
      if (!verdict || verdict.hasLookedUp || !["unmatched", "skip"].includes(verdict.judgement.result)) return true;
    }
    return false;
  }

  async function tookEffect(carried: Carried): Promise<boolean> {
    const { request } = carried;
    const kind = api.find(request.resource?.group ?? "", request.resource?.resource ?? "");
    const ref = { namespace: request.namespace, name: request.name || request.object?.metadata?.name };
    const giveUpAt = performance.now() + GIVE_UP;
    for (let tries = 0; kind && !signal.aborted; await pause(backoff(tries++, 100, 2 * SECOND), signal)) {
      const last = latest.get(rivalryOf(request));
      if (request.operation === "CONNECT") return last?.isAllowed !== false;
      if (last !== carried) return false;
      const atVersion = { ...kind, versions: [request.resource?.version ?? kind.versions[0]] as const };
      const stored = await getOfServed(client, atVersion, ref, signal).catch(() => null);
      if (stored !== null && hasHappened(request, stored)) {
        await pause(SETTLE, signal);
        return latest.get(rivalryOf(request)) === carried;
      }
      // While the API server does not answer, the request is not given up.
      if (stored !== null && performance.now() > giveUpAt) return false;
    }
    return false;
  }

  async function handle(carried: Carried): Promise<void> {
    const { request, isAllowed } = carried;
    const rivalry = rivalryOf(request);
    // Kubernetes deletes a Pod twice: once to stop it, and once when it has stopped.
    if (request.operation === "DELETE" && request.oldObject.metadata?.deletionTimestamp) return;
    if (latest.get(rivalry)?.isAllowed !== false) latest.set(rivalry, carried);
    try {
      if (request.operation === "CONNECT") await pause(isAllowed ? SETTLE : 2 * SETTLE, signal);
      while (!signal.aborted && !takers.isSettled(request.namespace)) await pause(POLL_INTERVAL, signal);
      if (!isAllowed || !(await isWanted(request)) || !(await tookEffect(carried))) return;
      for (let runs = takersOf(request); runs.length > 0 && !signal.aborted;) {
        await Promise.all(runs.map((run) => run.carry(request)));
        // A rule that was edited meanwhile starts anew, and is given the request again.
        const ended = runs.filter(({ job }) => job.signal.aborted).map(({ recordId }) => recordId);
        while (ended.length > 0 && !signal.aborted && !takers.isSettled(request.namespace))
          await pause(POLL_INTERVAL, signal);
        runs = takersOf(request).filter(({ recordId }) => ended.includes(recordId));
      }
    } finally {
      if (latest.get(rivalry) === carried) latest.delete(rivalry);
    }
  }

  type Access = Awaited<ReturnType<typeof findReadyReplicas>>;
  async function poll(replica: Access["replicas"][number], { ca, token }: Access): Promise<void> {
    const { name } = replica;
    const [leader, finished] = [names.get(name) ?? randomUUID(), done.get(name) ?? []];
    names.delete(name);
    done.set(name, finished);
    const query = new URLSearchParams({ token, leader, done: finished.splice(0, MOST_ACKNOWLEDGED).join() });
    const target = { ...targetOf(replica, installation, ca), connections, timeout: 2 * SECOND };
    const { carried, lost } = (await exchange(
      target,
      `${CARRIED_PATH}?${query.toString()}`,
      undefined,
      signal,
    )) as Collected;
    names.set(name, leader);
    metrics.lostRequests.inc(lost);
    for (const one of carried.filter(({ id }) => !active.has(id) && !finished.includes(id))) {
      active.add(one.id);
      void handle(one)
        .catch((error: unknown) => log.warn({ error: messageOf(error) }, "could not handle a carried request"))
        .then(() => (active.delete(one.id), finished.push(one.id)));
    }
  }

  let [access, foundAt]: [Access | undefined, number] = [undefined, -Infinity];
  const polling = new Set<string>();
  for (; !signal.aborted; await pause(POLL_INTERVAL, signal)) {
    if (!takers.runs().some(({ job }) => carriedMatches(job.rule).length > 0)) continue;
    if (performance.now() - foundAt > LOOK_AGAIN) {
      access = (await findReadyReplicas(client, installation, signal).catch(() => undefined)) ?? access;
      foundAt = performance.now();
    }
    // One that is stopping still has requests to give, and one that is slow holds up no other.
    for (const replica of access?.all ?? []) {
      if (!access || polling.has(replica.name)) continue;
      polling.add(replica.name);
      void poll(replica, access)
        .catch((error: unknown) =>
          log.debug({ replica: replica.name, error: messageOf(error) }, "could not collect requests"),
        )
        .then(() => polling.delete(replica.name));
    }
  }
  connections.destroy();
}
