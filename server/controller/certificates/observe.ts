import { formatBundle, fromBase64, isAmong, parseBundle, type Certificate } from "../../certificates/x509.ts";
import type { Installation } from "../../config/installation.ts";
import type { Config } from "../../config/schema.ts";
import type { KubeClient } from "../../kube/client.ts";
import { getConfigurations } from "../../probe/configurations.ts";
import { servedCertificate } from "../../probe/direct.ts";
import type { Replica } from "../../probe/replicas.ts";
import { withDeadline } from "../../support/time.ts";
import { findWebhookReplicas, REPLICA_TIMEOUT, targetOf } from "../targets.ts";
import { newestAuthorities, type ObservedState, type Serving } from "./plan.ts";
import { annotationOf, certificatesIn, readSecrets, ROTATION_ANNOTATION } from "./secrets.ts";

/** Makes the function that reads the observed state. It times the settling itself, so a new leader waits the full time. */
export function createObserver(client: KubeClient, installation: Installation, settings: Config["certificates"]) {
  let trusted: { bundle: string; since: number } | undefined;

  return async (signal: AbortSignal): Promise<ObservedState> => {
    const secrets = await readSecrets(client, installation, signal);
    const configurations = await getConfigurations(client, installation.name, signal);
    const newest = newestAuthorities(secrets, settings, Date.now());

    const entries = configurations.flatMap(({ webhooks = [] }) => webhooks);
    const bundles = entries.map(({ clientConfig }) => parseBundle(fromBase64(clientConfig.caBundle)));
    const bundle = formatBundle(newest);
    if (!bundles.every((registered) => newest.every((ca) => isAmong(registered, ca)))) trusted = undefined;
    else if (trusted?.bundle !== bundle) trusted = { bundle, since: performance.now() };

    const rotating = annotationOf(secrets.ca, ROTATION_ANNOTATION) !== undefined;
    const found = rotating ? await findWebhookReplicas(client, installation, signal) : undefined;
    const stored = certificatesIn(secrets.ca, "ca.crt");
    const replicas = await Promise.all(
      (found?.replicas ?? []).map((one) => inspect(one, installation, newest, stored, signal)),
    );

    const trustedFor = trusted && performance.now() - trusted.since;
    return { ...secrets, now: Date.now(), registered: bundles.flat(), trustedFor, replicas };
  };
}

async function inspect(
  replica: Replica,
  installation: Installation,
  newest: Certificate[],
  stored: Certificate[],
  signal: AbortSignal,
): Promise<Serving> {
  const verifiesWith = (authorities: Certificate[]) =>
    withDeadline(REPLICA_TIMEOUT, signal, (deadline) =>
      servedCertificate(targetOf(replica, installation, formatBundle(authorities)), deadline),
    ).then(
      () => true,
      () => false,
    );
  const [isNew, isTrusted] = await Promise.all([verifiesWith(newest), verifiesWith(stored)]);
  return { name: replica.name, ready: replica.ready, issuer: isNew ? "new" : isTrusted ? "old" : "unknown" };
}
