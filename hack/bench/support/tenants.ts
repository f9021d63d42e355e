import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { KubeClient } from "../../../server/kube/client.ts";
import { kinds } from "../../../server/kube/kinds.ts";
import { createDomain, grant, routeReview } from "../../../test/review-fixtures.ts";
import type { Reviews } from "./wrk.ts";

const DOMAINS_PER_NAMESPACE = 50;

/** How many different reviews a load cycles through. They are spread evenly over the Domains. */
const VARIETY = 2000;

export interface Tenant {
  namespace: string;
  domain: string;
}

export function tenantsOf(domains: number): Tenant[] {
  return Array.from({ length: domains }, (_, index) => {
    const namespace = `team-${Math.floor(index / DOMAINS_PER_NAMESPACE)}`;
    return { namespace, domain: `app-${index}.${namespace}.example.com` };
  });
}

export async function inParallel<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>, workers = 16) {
  const shared = Array.from(items).values();
  const worker = async () => {
    for (const item of shared) await work(item);
  };
  await Promise.all(Array.from({ length: workers }, worker));
}

/** Stores each tenant's namespace, Domain and granted claim. */
export async function settle(client: KubeClient, tenants: readonly Tenant[]): Promise<void> {
  const namespaces = new Set(tenants.map(({ namespace }) => namespace));
  await inParallel(namespaces, (name) => client.create(kinds.Namespace, { metadata: { name } }));
  await inParallel(tenants, async ({ namespace, domain }) => {
    await createDomain(client, namespace, domain);
    await grant(client, namespace, domain);
  });
}

/** Routes for tenants' own hostnames, or for those of tenants in other namespaces. */
export async function writeReviews(dir: string, tenants: readonly Tenant[], allowed: boolean): Promise<Reviews> {
  const lines = Array.from({ length: VARIETY }, (_, turn) => {
    const index = Math.floor((turn * tenants.length) / VARIETY);
    const writer = tenants[index];
    const owner = allowed ? writer : tenants[(index + DOMAINS_PER_NAMESPACE) % tenants.length];
    if (!writer || !owner) throw new Error("there are no tenants");
    return JSON.stringify(routeReview(writer.namespace, `www.${owner.domain}`));
  });
  const file = join(dir, allowed ? "admitted.jsonl" : "refused.jsonl");
  await writeFile(file, `${lines.join("\n")}\n`);
  return { file, allowed };
}
