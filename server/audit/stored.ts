import { resourceName, type KubeObject, type Resource } from "../admission/object.ts";
import { DOMAIN_CLAIMS, DOMAINS } from "../admission/resources.ts";
import { stateOf, type State } from "../admission/state.ts";
import { summarize } from "../hostnames/domain-index.ts";
import { claimOf } from "../hostnames/domain.ts";
import type { KubeClient } from "../kube/client.ts";
import { messageOf } from "../support/errors.ts";
import { fieldsOf } from "../support/json.ts";

/** A kind's objects, a page at a time. There are none if the cluster does not serve the kind. */
export async function* storedPages<T extends KubeObject>(client: KubeClient, kind: Resource<T>, signal?: AbortSignal) {
  const served = await client.served(kind, signal);
  if (!served) return;
  for await (const { items } of client.pages(served, { signal })) {
    // It is half of an object's size, and says nothing of what the object does.
    for (const item of items) delete fieldsOf(item.metadata)["managedFields"];
    yield items;
  }
}

/** The claims, Domains and looked-up kinds that a replica would hold now. */
export async function readState(client: KubeClient, lookups: readonly Resource<KubeObject>[]): Promise<State> {
  const state = stateOf((await Promise.all(lookups.map((kind) => listAll(client, kind)))).flat());
  for (const claim of await listAll(client, DOMAIN_CLAIMS)) state.claims.set(claimOf(claim));
  for (const domain of await listAll(client, DOMAINS)) state.domains.add(summarize(domain));
  return state;
}

async function listAll<T extends KubeObject>(client: KubeClient, kind: Resource<T>): Promise<T[]> {
  const objects: T[] = [];
  try {
    for await (const page of storedPages(client, kind)) objects.push(...page);
  } catch (error) {
    throw new Error(`cannot list ${resourceName(kind)}: ${messageOf(error)}`, { cause: error });
  }
  return objects;
}
