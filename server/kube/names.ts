export { PROBE_NAMESPACE } from "../admission/evidence.ts";

export const SYSTEM_NAMESPACE = "gatehouse-system";

/** The name of the webhook's Service, Deployment, PodDisruptionBudget and service account. */
export const WEBHOOK = "gatehouse-webhook";

/** The name of the controller's Deployment, Lease, service account and field manager. */
export const CONTROLLER = "gatehouse-controller";

/** The name of both webhook configurations. */
export const CONFIGURATION = "gatehouse";

/** The name that the API server expects in a replica's certificate. */
export const SERVER_NAME = `${WEBHOOK}.${SYSTEM_NAMESPACE}.svc`;

export const LEAF_SECRET = "gatehouse-webhook-tls";
export const CA_SECRET = "gatehouse-ca";

/** The emergency switch: "true" on a webhook configuration keeps the controller from filling it. */
export const DISABLED_ANNOTATION = "gatehouse.dev/disabled";

/** Lists the replicas behind an ExternalName Service, since EndpointSlices refuse loopback addresses. */
export const REPLICAS_ANNOTATION = "gatehouse.dev/replicas";
