import type { Phase } from "../entries/entry.ts";
import { splitToken } from "../entries/token.ts";
import { phaseOf, type Configuration, type Webhook } from "../probe/configurations.ts";

/** One item of a live configuration's `webhooks`. */
export interface Registration {
  configuration: string;
  name: string;
  phase: Phase;
  /** Without a token. */
  path: string;
  /** PEM. */
  ca: string | undefined;
  webhook: Webhook;
}

export function registrationsOf(configuration: Configuration): Registration[] {
  const { metadata, webhooks = [] } = configuration;
  return webhooks.map((webhook) => {
    const { url, service, caBundle } = webhook.clientConfig;
    return {
      configuration: metadata?.name ?? "",
      name: webhook.name,
      phase: phaseOf(configuration),
      path: url ? new URL(url).pathname : splitToken(service?.path || "/").path,
      ca: caBundle ? Buffer.from(caBundle, "base64").toString() : undefined,
      webhook,
    };
  });
}
