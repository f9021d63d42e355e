// Which revisions are in force: every ready replica runs them, and every API server calls their entries.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Entry } from "../../entries/entry.ts";
import { evidenceIn, withNonce } from "../../entries/evidence.ts";
import { sentinelAt } from "../../entries/sentinel.ts";
import { findApiServers } from "../../gate/api-servers.ts";
import type { RoundSettings } from "../../gate/context.ts";
import { dryRunCreate } from "../../gate/dry-run.ts";
import type { KubeClient } from "../../kube/client.ts";
import { unregistered } from "../../probe/advertised.ts";
import type { Webhook } from "../../probe/configurations.ts";
import { backoff, pause, SECOND } from "../../support/time.ts";
import type { RulesInForce } from "../duty.ts";
import type { Survey } from "./survey.ts";

/** An API server hears of a new configuration within milliseconds, so this many tries take about a second. */
const SENTINEL_TRIES = 8;

/** `webhooks` is what both configurations hold. Undefined while some replica or API server cannot be vouched for. */
export async function rulesInForce(
  client: KubeClient,
  { replies, offers: [offer], isComplete }: Survey,
  webhooks: readonly Webhook[],
  signal: AbortSignal,
): Promise<RulesInForce | undefined> {
  if (!offer || !isComplete) return undefined;
  const paths = webhooks.map(({ clientConfig }) => clientConfig.service?.path ?? "");
  const sentinels = paths.flatMap((path) => sentinelAt(path) ?? []);
  // With one configuration deleted or switched off, there is nothing to say of its rules.
  if (sentinels.length < 2 || !(await areCalled({ client, stepTimeout: 10 * SECOND, signal }, sentinels)))
    return undefined;

  const advertisements = replies.map(({ advertisement }) => advertisement);
  const heldUp = new Set(unregistered(offer.entries, paths).flatMap(({ rules }) => rules));
  const running = advertisements.map(({ revisions = [] }) => new Map(revisions.map((one) => [one.id, one])));
  // Replicas can differ at one generation too, while one of them has yet to hear of a new kind or right.
  const inForce = (offer.revisions ?? []).filter(
    (revision) =>
      running.every((revisions) => isDeepStrictEqual(revisions.get(revision.id), revision)) &&
      !revision.rules.some((rule) => heldUp.has(rule)),
  );
  return {
    generations: new Map(inForce.map(({ id, generation }) => [id, generation])),
    remarks: new Map(inForce.flatMap(({ id, remark }) => (remark ? [[id, remark]] : []))),
    degraded: advertisements.flatMap(({ degraded = [] }) => degraded),
  };
}

async function areCalled(settings: RoundSettings, sentinels: Entry[]): Promise<boolean> {
  const { reached, close } = await findApiServers(settings);
  const each = reached.flatMap(({ client }) => sentinels.map((sentinel) => isCalled(settings, client, sentinel)));
  return (await Promise.all(each).finally(close)).every(Boolean);
}

async function isCalled(settings: RoundSettings, client: KubeClient, { path, probe }: Entry): Promise<boolean> {
  for (let tries = 0; tries < SENTINEL_TRIES && !settings.signal?.aborted; tries++) {
    const nonce = randomUUID();
    const { warnings } = await dryRunCreate(settings, client, probe.resource, withNonce(probe.object, nonce, path));
    if (evidenceIn(warnings, nonce).some((evidence) => evidence.path === path)) return true;
    await pause(backoff(tries, 10, SECOND / 2), settings.signal);
  }
  return false;
}
