import type { V1Secret } from "@kubernetes/client-node";
import { readLeaf, type Leaf } from "../certificates/leaf.ts";
import type { Installation } from "../config/installation.ts";
import type { Config } from "../config/schema.ts";
import { WatchCache, whole } from "../kube/cache.ts";
import type { KubeClient } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import { messageOf } from "../support/errors.ts";
import type { Logger } from "../support/log.ts";
import { pause, SECOND } from "../support/time.ts";
import type { Registration } from "./registration.ts";

/** How often to look again at a certificate that was refused: its time may have come, or its CA been registered. */
const RETRY_INTERVAL = 250;

/** A certificate with less than this left is not worth keeping. */
const LAST_MOMENT = SECOND;

export interface CertificateOptions {
  client: KubeClient;
  installation: Installation;
  registration: Registration;
  settings: Config["certificates"];
  log: Logger;
  /** Puts a certificate to use. */
  serve: (leaf: Leaf) => void;
}

/** The Secret, while it holds a certificate that is not served. */
interface Candidate {
  secret: V1Secret | undefined;
  refusal?: string;
  /** Since when every entry has held its CA, on the clock of `performance.now()`. */
  trustedAt?: number;
}

/** Follows the leaf Secret. The last good certificate stays until there is another that the API server would accept. */
export class ServingCertificate {
  readonly #options: CertificateOptions;
  readonly #secrets: WatchCache<V1Secret>;
  #leaf?: Leaf;
  #candidate?: Candidate;

  constructor(options: CertificateOptions) {
    const { client, installation, log } = options;
    const fieldSelector = `metadata.name=${installation.leafSecret}`;
    this.#options = options;
    this.#secrets = new WatchCache(client, kinds.Secret, {
      log,
      namespace: installation.namespace,
      fieldSelector,
      keep: whole,
    });
    this.#secrets.onChange((_, secret) => {
      this.#candidate = { secret };
      this.#consider();
    });
  }

  get leaf(): Leaf | undefined {
    return this.#leaf;
  }

  /** Why there is nothing to serve, if there is not. */
  problem(): string | undefined {
    if (this.#leaf && this.#leaf.expiresAt > Date.now()) return undefined;
    const { refusal } = this.#candidate ?? {};
    return `Secret ${this.#options.installation.leafSecret} holds no valid certificate${refusal ? `: ${refusal}` : ""}`;
  }

  async run(signal: AbortSignal): Promise<void> {
    const watching = this.#secrets.run(signal);
    for (; !signal.aborted; await pause(this.#leaf ? RETRY_INTERVAL : RETRY_INTERVAL / 10, signal)) this.#consider();
    await watching;
  }

  #consider(): void {
    const { installation, registration, log, serve } = this.#options;
    const candidate = this.#candidate;
    if (!candidate || registration.isLoading()) return;
    try {
      if (!candidate.secret) throw new Error("the Secret was deleted");
      const leaf = readLeaf(candidate.secret, installation.serverName, Date.now(), registration.authorities());
      if (this.#isWorthKeeping(leaf) && !this.#hasSettled(candidate, leaf)) return;
      serve(leaf);
      this.#leaf = leaf;
      this.#candidate = undefined;
      log.info({ expiresAt: new Date(leaf.expiresAt) }, "serving a new certificate");
    } catch (error) {
      const about = { secret: installation.leafSecret, error: messageOf(error) };
      if (about.error !== candidate.refusal) log.warn(about, "keeping the last good certificate, if any");
      candidate.refusal = about.error;
      candidate.trustedAt = undefined;
    }
  }

  /** Whether the certificate in use still works everywhere, where one from another CA may not yet. */
  #isWorthKeeping(next: Leaf): boolean {
    if (!this.#leaf || this.#leaf.expiresAt < Date.now() + LAST_MOMENT) return false;
    const { issuer } = this.#leaf;
    return !issuer.raw.equals(next.issuer.raw) && this.#options.registration.isInEveryEntry(issuer);
  }

  /** A replica sees a new CA in the entries before a lagging API server acts on it. */
  #hasSettled(candidate: Candidate, { issuer }: Leaf): boolean {
    const { registration, settings } = this.#options;
    const now = performance.now();
    candidate.trustedAt = registration.isInEveryEntry(issuer) ? (candidate.trustedAt ?? now) : undefined;
    // The leader issues a leaf only once its CA has settled. An external issuer replaces both in one write.
    const settleTime = settings.issuer === "External" ? settings.settleTime : SECOND;
    return candidate.trustedAt !== undefined && now - candidate.trustedAt >= settleTime;
  }
}
