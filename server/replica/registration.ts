import { fromBase64, parseBundle, type Certificate } from "../certificates/x509.ts";
import { PROVED_ANNOTATION, type Installation } from "../config/installation.ts";
import { isForbidden, isLoading, WatchCache } from "../kube/cache.ts";
import type { KubeClient } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import { getConfigurations, type Configuration } from "../probe/configurations.ts";
import type { Logger } from "../support/log.ts";
import { KnownTokens, tokensOf, type Tokens } from "./known-tokens.ts";

interface Summary extends Tokens {
  provedRuleSet: string | undefined;
  /** Each different `caBundle` among the entries. */
  bundles: Certificate[][];
}

function summarize(configuration: Configuration): Summary {
  const { metadata, webhooks = [] } = configuration;
  const bundles = new Set(webhooks.map(({ clientConfig }) => clientConfig.caBundle));
  return {
    ...tokensOf(configuration),
    provedRuleSet: metadata?.annotations?.[PROVED_ANNOTATION],
    bundles: [...bundles].map((bundle) => parseBundle(fromBase64(bundle))),
  };
}

/**
 * What a replica reads from the two webhook configurations. If it loses the right to read them, it goes on serving
 * with the tokens that it knows.
 */
export class Registration {
  readonly tokens: KnownTokens;
  readonly #caches: WatchCache<Configuration, Summary>[];

  constructor(client: KubeClient, { name }: Installation, settleTime: number, log: Logger) {
    const options = { log, fieldSelector: `metadata.name=${name}`, keep: summarize };
    this.#caches = [kinds.ValidatingWebhookConfiguration, kinds.MutatingWebhookConfiguration].map(
      (kind) => new WatchCache<Configuration, Summary>(client, kind, options),
    );
    this.tokens = new KnownTokens({
      cached: () => this.#caches.flatMap((cache) => cache.get(name) ?? []),
      read: (signal) => getConfigurations(client, name, signal),
      settleTime,
    });
    for (const cache of this.#caches) cache.onChange((_key, _now, before) => before && this.tokens.remember(before));
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#caches.map((cache) => cache.run(signal)));
  }

  isLoading(): boolean {
    return this.#caches.some(isLoading);
  }

  /** Whether the controller has registered this rule set, after every replica proved it. */
  isProved(hash: string): boolean {
    return this.#readable().some(({ provedRuleSet }) => provedRuleSet === hash);
  }

  /** The CAs that any entry holds. Undefined while there is no entry, or none can be read. */
  authorities(): Certificate[] | undefined {
    const found = this.#readable().flatMap(({ bundles }) => bundles.flat());
    return found.length > 0 ? found : undefined;
  }

  /** Whether there are entries, and each holds this CA. */
  isInEveryEntry({ raw }: Certificate): boolean {
    const all = this.#readable().flatMap(({ bundles }) => bundles);
    return all.length > 0 && all.every((bundle) => bundle.some((held) => held.raw.equals(raw)));
  }

  #readable() {
    return this.#caches.flatMap((cache) => (isForbidden(cache) ? [] : [...cache.values()]));
  }
}
