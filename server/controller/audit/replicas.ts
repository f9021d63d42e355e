import { AUDIT_PATH, auditToken, type AuditAnswer, type AuditCall } from "../../audit/protocol.ts";
import type { Installation } from "../../config/installation.ts";
import type { KubeClient } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { exchange } from "../../probe/connection.ts";
import { backoff, pause, SECOND } from "../../support/time.ts";
import { findWebhookReplicas, targetOf } from "../targets.ts";

export type Ask = (call: Omit<AuditCall, "token">) => Promise<AuditAnswer>;

/** Enough to outlast a replica that leaves or a certificate that changes, without starting the audit again. */
const ATTEMPTS = 4;

/** No replica is left that can go on with this audit. */
export class NoReplicaError extends Error {
  override name = "NoReplicaError";
}

/**
 * Asks the ready replicas in turn, for one audit. They and their certificate are looked up again after any failure.
 * In a rollout it keeps to those with the rule set that answered first, so that the results are of one rule set.
 */
export function askReplicas(client: KubeClient, installation: Installation, signal: AbortSignal): Ask {
  let ready: Awaited<ReturnType<typeof findReadyReplicas>> | undefined;
  let ruleSet: string | undefined;
  const differing = new Set<string>();
  let turn = 0;

  const askNext: Ask = async (call) => {
    const { replicas, ca, token } = (ready ??= await findReadyReplicas(client, installation, signal));
    const usable = replicas.filter(({ name }) => !differing.has(name));
    const replica = usable[turn++ % usable.length];
    if (!replica) throw new NoReplicaError(replicas.length > 0 ? "the replicas' rules changed" : "no replica is ready");
    const target = targetOf(replica, installation, ca);
    const answer = (await exchange(target, AUDIT_PATH, { ...call, token }, signal)) as AuditAnswer;
    if (answer.ruleSet === (ruleSet ??= answer.ruleSet)) return answer;
    differing.add(replica.name);
    return askNext(call);
  };

  return async (call) => {
    for (let attempt = 1; ; attempt++) {
      try {
        return await askNext(call);
      } catch (error) {
        ready = undefined;
        if (attempt === ATTEMPTS || signal.aborted) throw error;
        await pause(backoff(attempt, 250, 2 * SECOND), signal);
      }
    }
  };
}

export async function findReadyReplicas(client: KubeClient, installation: Installation, signal: AbortSignal) {
  const { namespace, leafSecret } = installation;
  const secret = await client.get(kinds.Secret, { namespace, name: leafSecret }, { signal });
  const read = (key: string) => Buffer.from(secret?.data?.[key] ?? "", "base64").toString();
  // Given no CA, Node would trust its own roots with tenants' objects.
  if (!read("ca.crt")) throw new Error(`Secret ${leafSecret} has no ca.crt`);
  const { replicas = [] } = (await findWebhookReplicas(client, installation, signal)) ?? {};
  return {
    all: replicas,
    replicas: replicas.filter(({ ready, terminating }) => ready && !terminating),
    ca: read("ca.crt"),
    token: auditToken(read("tls.key")),
  };
}
