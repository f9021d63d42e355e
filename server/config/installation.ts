/** Where one Gatehouse is installed, and the names of its objects. */
export interface Installation {
  /** Also the name of both webhook configurations. */
  name: string;
  namespace: string;
  /** The name of the webhook's Service, Deployment, PodDisruptionBudget and service account. */
  webhook: string;
  /** The name of the controller's Deployment, Lease and service account. */
  controller: string;
  /** The name that the API server expects in a replica's certificate. */
  serverName: string;
  leafSecret: string;
  caSecret: string;
  /** Probes are dry runs in this namespace. */
  probeNamespace: string;
}

export function installationOf({ name = "gatehouse", namespace = "gatehouse-system" } = {}): Installation {
  return {
    name,
    namespace,
    webhook: `${name}-webhook`,
    controller: `${name}-controller`,
    serverName: `${name}-webhook.${namespace}.svc`,
    leafSecret: `${name}-webhook-tls`,
    caSecret: `${name}-ca`,
    probeNamespace: `${name}-probe`,
  };
}

/** The one that the overlays make. */
export const DEFAULT_INSTALLATION = installationOf();

/** The ConfigMap in which a local cluster, which has no Deployment, shows its Config. */
export const LOCAL_CONFIG = { name: "gatehouse-config", key: "config.yaml" };

/** The controller's name in managedFields and Events. It is the same in every installation. */
export const FIELD_MANAGER = "gatehouse-controller";

/** The emergency switch: "true" on a webhook configuration keeps the controller from filling it. */
export const DISABLED_ANNOTATION = "gatehouse.dev/disabled";

/** On the validating configuration: the hash of the last rule set that every replica proved. */
export const PROVED_ANNOTATION = "gatehouse.dev/proved-rule-set";
