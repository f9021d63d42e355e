import { formatBundle, isAmong, toBase64 } from "../../certificates/x509.ts";
import { DISABLED_ANNOTATION, PROVED_ANNOTATION } from "../../config/installation.ts";
import { getConfigurations, phaseOf, type Configuration } from "../../probe/configurations.ts";
import { Connections } from "../../probe/connection.ts";
import { SECOND } from "../../support/time.ts";
import { certificatesIn, leafIn, readSecrets, type Secrets } from "../certificates/secrets.ts";
import type { ControllerContext, Duty, RulesInForce } from "../duty.ts";
import { configurationChanges, reconcile, replicaChanges, secretChanges } from "../reconcile.ts";
import { findWebhookReplicas } from "../targets.ts";
import { onRuleChange } from "./changes.ts";
import { rulesInForce } from "./in-force.ts";
import { register, type Outcome, type Registration } from "./register.ts";
import { surveyReplicas, type Survey } from "./survey.ts";

/** No watch tells when a ready replica starts to answer, so one that does not is asked this often. */
const RETRY = SECOND;

/** A replica can restart with other rules too fast for its endpoint to change. This bounds how long that goes unseen. */
const RESYNC = 30 * SECOND;

/** A Service refuses connections until kube-proxy has seen its first endpoint. Twice kube-proxy's minSyncPeriod. */
const ROUTING_DELAY = 2 * SECOND;

/** Keeps the webhook configurations in step with what the ready replicas have proved that they serve. */
export function registrationDuty(context: ControllerContext, report: (rules: RulesInForce) => void = () => {}): Duty {
  const { client, installation } = context;
  return (signal) => {
    let readySince: number | undefined;
    // There may have been an outage that no leader saw.
    let outageAt = Date.now();
    let listening = new AbortController();

    async function pass(_: AbortSignal, wake: () => void): Promise<number> {
      listening.abort();
      listening = new AbortController();
      // Before the Secrets, so that a leader that has stalled cannot write an old bundle over a newer one.
      const configurations = (await getConfigurations(client, installation.name, signal)).filter(isSwitchedOn);
      const ca = bundleToRegister(await readSecrets(client, installation, signal));
      if (!ca || configurations.length === 0) return RESYNC;

      const { service, replicas = [] } = (await findWebhookReplicas(client, installation, signal)) ?? {};
      const connection = {
        service: { namespace: installation.namespace, name: installation.webhook },
        port: service?.spec?.ports?.[0]?.port,
        caBundle: toBase64(ca),
      };

      // A new bundle must not wait for a replica that is slow to answer.
      const updates = await Promise.all(configurations.map((one) => register(context, one, { connection }, signal)));
      if (updates.some(({ written }) => written)) return 0;

      const ready = replicas.filter((replica) => replica.ready && !replica.terminating);
      readySince = ready.length > 0 ? (readySince ?? performance.now()) : undefined;
      if (!service || readySince === undefined) {
        outageAt = Date.now();
        return RESYNC;
      }
      const registered = configurations.flatMap(({ webhooks = [] }) => webhooks);
      // With entries in service, the Service is in use already.
      const needsRouting = registered.length === 0 && service.spec?.type !== "ExternalName";
      const routedIn = readySince + ROUTING_DELAY - performance.now();
      if (needsRouting && routedIn > 0) return routedIn;

      const connections = new Connections({ keepAlive: true });
      try {
        const proved = configurations.at(-1)?.metadata?.annotations?.[PROVED_ANNOTATION];
        const survey = await surveyReplicas(context, ready, { ca, connections, proved, signal });
        onRuleChange(survey.replies, wake, listening.signal);
        if (survey.offers.length === 0) return RETRY;
        // Calls fail until the Service routes, and would show a new token as they did the last.
        const exposedAt = routedIn > 0 ? undefined : outageAt;
        const outcomes = await registerAll(context, configurations, { connection, survey, exposedAt }, signal);
        const idle = Math.min(routedIn > 0 ? routedIn : RESYNC, ...outcomes.map(({ dueIn }) => dueIn));
        const isUnfinished = !survey.isComplete || outcomes.some(({ unproved }) => unproved);
        if (!survey.offers.some(({ revisions }) => revisions)) return isUnfinished ? RETRY : idle;

        const inForce = await rulesInForce(
          client,
          survey,
          outcomes.flatMap(({ webhooks }) => webhooks),
          signal,
        );
        if (inForce) report(inForce);
        return isUnfinished || !inForce ? RETRY : idle;
      } finally {
        connections.destroy();
      }
    }

    const triggers = [secretChanges, configurationChanges, replicaChanges].flatMap((changes) => changes(installation));
    return reconcile(context, triggers, pass, signal).finally(() => listening.abort());
  };
}

/** The validating configuration comes last, and records the rule set as proved if nothing was held up in either. */
async function registerAll(
  context: ControllerContext,
  configurations: Configuration[],
  registration: Registration & { survey: Survey },
  signal: AbortSignal,
): Promise<Outcome[]> {
  const [ruleSet, other] = new Set(registration.survey.offers.map((one) => one.ruleSet));
  const outcomes: Outcome[] = [];
  for (const configuration of configurations) {
    const isProved = other === undefined && outcomes.every(({ unproved, refused }) => !unproved && !refused);
    const record = isProved && phaseOf(configuration) === "validate" ? ruleSet : undefined;
    outcomes.push(await register(context, configuration, { ...registration, ruleSet: record }, signal));
  }
  return outcomes;
}

function isSwitchedOn({ metadata }: Configuration): boolean {
  return metadata?.annotations?.[DISABLED_ANNOTATION] !== "true";
}

/** Undefined while the stored bundle is missing or would cut off the leaf. The certificates duty mends both. */
function bundleToRegister(secrets: Secrets): string | undefined {
  const bundle = certificatesIn(secrets.ca, "ca.crt");
  const issuer = leafIn(secrets, Date.now())?.issuer;
  return bundle.length === 0 || (issuer && !isAmong(bundle, issuer)) ? undefined : formatBundle(bundle);
}
