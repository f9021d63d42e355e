import { Lifetime } from "../../server/dev/lifetime.ts";
import type { System } from "../../server/dev/system.ts";
import { waitUntil } from "../../server/dev/wait.ts";
import { domainRecord, isReady } from "../../server/features/hostnames/grants/records.ts";
import { defaultTimings } from "../../server/features/hostnames/grants/timings.ts";
import { proofRecord } from "../../server/features/hostnames/grants/txt.ts";
import type { Domain, DomainClaim } from "../../server/features/hostnames/model/domain.ts";
import { DOMAIN_CLAIMS, DOMAINS } from "../../server/features/hostnames/model/resources.ts";
import { WatchCache } from "../../server/kube/cache.ts";
import { pathOf } from "../../server/kube/client.ts";
import { LEASES } from "../../server/kube/election.ts";
import { silentLogger } from "../../server/support/log.ts";
import { MINUTE, withDeadline } from "../../server/support/time.ts";
import { configSchema } from "../config.ts";
import { CONTROLLER, SYSTEM_NAMESPACE } from "../names.ts";
import { startSystem } from "../system.ts";
import { startDnsServer, type DnsServer } from "./dns-server.ts";
import { strictHostnames } from "./strict.ts";
import { Tenant } from "./tenant.ts";

export const GRACE = defaultTimings(configSchema.parse({})).grace;

const LOOKUP_TIME = 200;
const TENANTS = 20;
const WRITERS = 32;
const LONGEST_WAIT = 15 * MINUTE;

/** The whole system with DNS proof, and many Domains in it, each in a registrable domain of its own. */
export class LargeCluster {
  readonly system: System;
  readonly #dns: DnsServer;
  readonly #tenants: Tenant[];
  readonly #domains: WatchCache<Domain, string>;
  readonly #claims: WatchCache<DomainClaim, string>;
  readonly #ready = new Set<string>();
  #size = 0;

  /** Runs the work on a new cluster, and stops it. */
  static with<T>(settings: { lookupConcurrency?: number }, work: (cluster: LargeCluster) => Promise<T>): Promise<T> {
    return Lifetime.start(undefined, async ({ onStop, stop, signal }) => {
      const dns = await startDnsServer();
      onStop(async () => dns.close());
      dns.behaviour = () => LOOKUP_TIME;
      const system = await startSystem({
        config: strictHostnames({ domains: { verification: "DNS", resolvers: [dns.address], ...settings } }),
      });
      onStop(system.stop);
      const namespaces = Array.from({ length: TENANTS }, (_, index) => `tenant-${index}`);
      const tenants = await Promise.all(namespaces.map((namespace) => Tenant.create(system.client, namespace)));
      const result = await work(new LargeCluster(system, dns, tenants, signal));
      await stop();
      return result;
    });
  }

  private constructor(system: System, dns: DnsServer, tenants: Tenant[], signal: AbortSignal) {
    this.system = system;
    this.#dns = dns;
    this.#tenants = tenants;
    const log = silentLogger();
    const keep = (domain: Domain) => {
      if (isReady(domainRecord(domain))) this.#ready.add(domain.spec.domainName);
      return domain.metadata.resourceVersion;
    };
    this.#domains = new WatchCache(system.client, DOMAINS, { log, keep });
    this.#claims = new WatchCache(system.client, DOMAIN_CLAIMS, { log, keep: (it) => it.metadata.resourceVersion });
    for (const cache of [this.#domains, this.#claims]) void cache.run(signal);
  }

  get size(): number {
    return this.#size;
  }

  /** Creates Domains as fast as the API server takes them, and waits until all are Ready. */
  async fill(count: number): Promise<void> {
    const end = this.#size + count;
    const write = async () => {
      while (this.#size < end) await this.#create(this.#size++);
    };
    await Promise.all(Array.from({ length: WRITERS }, write));
    await until("every Domain is Ready", this.#domains, () => this.#ready.size === end);
  }

  /** Deletes every Domain at once, and waits until no claim is left. */
  async empty(): Promise<void> {
    const { client } = this.system;
    await Promise.all(
      this.#tenants.map(({ namespace }) => client.call({ method: "DELETE", path: pathOf(DOMAINS, { namespace }) })),
    );
    await until("every claim is gone", this.#claims, () => this.#claims.values().next().done === true);
  }

  untilLeaseLeaves(holder: string | undefined): Promise<void> {
    return waitUntil("another controller leads", async () => {
      const lease = await this.system.client.get(LEASES, { namespace: SYSTEM_NAMESPACE, name: CONTROLLER });
      return ![holder, "", undefined].includes(lease?.spec?.holderIdentity);
    });
  }

  /** Returns the way to read how often the Domains that are Ready now have since been written to or looked up. */
  watchSettled(): () => { writes: number; lookups: number } {
    const settled = new Set(this.#ready);
    const asked = this.#dns.questions.length;
    let writes = 0;
    for (const cache of [this.#domains, this.#claims]) {
      cache.onChange((key, now, before) => {
        if (now !== before && settled.has(key.replace(/.*\//, ""))) writes++;
      });
    }
    const isSettled = (question: string) => settled.has(question.replace("_gatehouse.", ""));
    return () => ({ writes, lookups: this.#dns.questions.slice(asked).filter(isSettled).length });
  }

  async #create(index: number): Promise<void> {
    const tenant = this.#tenants[index % TENANTS] as Tenant;
    const name = `site-${index}.example`;
    const record = proofRecord("default", { name, namespace: tenant.namespace });
    this.#dns.records.set(record.name, [record.value]);
    const outcome = await tenant.claim(name);
    if (outcome !== "admitted") throw new Error(outcome);
  }
}

async function until(what: string, cache: Pick<WatchCache<Domain>, "until">, holds: () => boolean): Promise<void> {
  const held = await withDeadline(LONGEST_WAIT, undefined, (signal) => cache.until(holds, signal));
  if (!held) throw new Error(`gave up waiting until ${what}`);
}
