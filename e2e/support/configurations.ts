import { splitToken } from "../../server/entries/token.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { CONFIGURATION } from "../../test/names.ts";
import { client } from "./cluster.ts";

export const mutating = () => client.get(kinds.MutatingWebhookConfiguration, { name: CONFIGURATION });

export const validating = () => client.get(kinds.ValidatingWebhookConfiguration, { name: CONFIGURATION });

async function clientConfigs() {
  const configurations = await Promise.all([mutating(), validating()]);
  return configurations.flatMap((configuration) => configuration?.webhooks?.map((entry) => entry.clientConfig) ?? []);
}

/** Without their tokens. */
export async function registeredPaths(): Promise<string[]> {
  return (await clientConfigs()).map(({ service }) => splitToken(service?.path ?? "").path);
}

/** Every certificate that some entry trusts. */
export async function trustedCas(): Promise<string[]> {
  const bundles = (await clientConfigs()).map(({ caBundle = "" }) => Buffer.from(caBundle, "base64").toString());
  return [...new Set(bundles.join("").match(/-----BEGIN[^]+?END CERTIFICATE-----/g))];
}
