// The leader writes to each policy what registration has found of it.
import type { ControllerContext, Duty, RulesInForce } from "../../../controller/duty.ts";
import type { FeatureController } from "../../../feature.ts";
import { WatchCache } from "../../../kube/cache.ts";
import { hasStatus } from "../../../kube/client.ts";
import { splitApiVersion, type RawObject, type Resource } from "../../../kube/object.ts";
import { WorkQueue } from "../../../kube/queue.ts";
import { messageOf } from "../../../support/errors.ts";
import { SECOND } from "../../../support/time.ts";
import { Board } from "../../generation/board.ts";
import { backgroundDuty } from "../../generation/duty.ts";
import { hasBackgroundRules } from "../background.ts";
import { POLICY_KINDS } from "../kinds.ts";
import { idOf } from "./id.ts";
import { IN_FORCE, PENDING, readyIn, statusPatch } from "./status.ts";

/** Most changes are in force well within this, and so take one write. */
const PENDING_AFTER = 5 * SECOND;

export function statusController({ config }: ControllerContext): FeatureController {
  const listeners = new Set<(rules: RulesInForce) => void>();
  const board = new Board();
  const policyStatus =
    (context: ControllerContext): Duty =>
    (signal) =>
      writeStatuses(context, listeners, board, signal);
  const background = (context: ControllerContext) => backgroundDuty(context, board);
  return {
    duties: config.policies.enabled && config.policies.mode !== "audit" ? { policyStatus, background } : {},
    onRulesInForce: (rules) => listeners.forEach((listener) => listener(rules)),
    run: async () => {},
  };
}

function keep(object: RawObject): RawObject {
  const { apiVersion, kind, metadata = {}, status } = object;
  const { name, namespace, uid, generation, resourceVersion } = metadata;
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, uid, generation, resourceVersion },
    status,
    isBackground: hasBackgroundRules(object),
  };
}

async function writeStatuses(
  { client, log }: ControllerContext,
  listeners: Set<(rules: RulesInForce) => void>,
  board: Board,
  signal: AbortSignal,
): Promise<void> {
  const policies = new Map<string, { kind: Resource; object: RawObject }>();
  const pendingSince = new Map<string, number>();
  let found: RulesInForce | undefined;

  async function update(id: string): Promise<number | void> {
    const policy = policies.get(id);
    if (!policy) return void pendingSince.delete(id);
    const { apiVersion = "", metadata = {}, status, isBackground } = policy.object;
    const { generation = 1, resourceVersion } = metadata;
    const inController = board.get(id, generation);
    const isInForce = found?.generations.get(id) === generation && (!isBackground || inController !== undefined);
    if (isInForce) pendingSince.delete(id);
    else {
      // A new leader knows no better than the last, until registration has told it.
      const isUnknown = !found || (isBackground && !board.has(id));
      if (isUnknown && readyIn(status)["observedGeneration"] === generation) return;
      if (!pendingSince.has(id)) pendingSince.set(id, performance.now());
      const left = (pendingSince.get(id) ?? 0) + PENDING_AFTER - performance.now();
      if (left > 0) return left;
    }
    const remarks = [found?.remarks.get(id), inController?.obstacle];
    const remark = remarks.find((one) => one?.isFault) ?? remarks[0] ?? IN_FORCE;
    const patch = statusPatch(status, generation, isInForce ? remark : PENDING, new Date());
    if (!patch) return;
    const served: Resource = { ...policy.kind, versions: [splitApiVersion(apiVersion).version] };
    const body = { metadata: { resourceVersion }, status: patch };
    await client.patch(served, metadata, "merge", body, { subresource: "status", signal });
  }

  const queue = new WorkQueue({
    workers: 4,
    handle: update,
    namespaceOf: (id) => policies.get(id)?.object.metadata?.namespace ?? "",
    onError: (policy, error) =>
      log[hasStatus(error, 404, 409) ? "debug" : "warn"]({ policy, error: messageOf(error) }, "will try again"),
  });
  const watches = POLICY_KINDS.map((kind) => {
    const cache = new WatchCache(client, kind, { log, optional: true, keep });
    cache.onChange((_, now, before) => {
      if (before) policies.delete(idOf(before));
      if (before && before.metadata?.uid !== now?.metadata?.uid) board.forget(idOf(before));
      if (now) policies.set(idOf(now), { kind, object: now });
      for (const object of [before, now]) if (object) queue.add(idOf(object));
    });
    return cache.run(signal);
  });
  function hear(rules: RulesInForce): void {
    const said = (of: RulesInForce | undefined, id: string) =>
      JSON.stringify([of?.generations.get(id), of?.remarks.get(id)]);
    for (const id of policies.keys()) if (!found || said(found, id) !== said(rules, id)) queue.add(id);
    found = rules;
  }

  board.onChange = (id) => queue.add(id);
  listeners.add(hear);
  await Promise.all([queue.run(signal), ...watches]).finally(() => listeners.delete(hear));
}
