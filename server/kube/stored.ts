import { messageOf } from "../support/errors.ts";
import { fieldsOf } from "../support/json.ts";
import type { KubeClient, ListOptions } from "./client.ts";
import { resourceName, type KubeObject, type Resource } from "./object.ts";

/** A kind's objects, a page at a time. There are none if the cluster does not serve the kind. */
export async function* storedPages<T extends KubeObject>(
  client: KubeClient,
  kind: Resource<T>,
  options: ListOptions = {},
) {
  const served = await client.served(kind, options.signal);
  if (!served) return;
  for await (const { items } of client.pages(served, options)) {
    // It is half of an object's size, and says nothing of what the object does.
    for (const item of items) delete fieldsOf(item.metadata)["managedFields"];
    yield items;
  }
}

export async function listStored<T extends KubeObject>(
  client: KubeClient,
  kind: Resource<T>,
  options?: ListOptions,
): Promise<T[]> {
  const objects: T[] = [];
  try {
    for await (const page of storedPages(client, kind, options)) objects.push(...page);
  } catch (error) {
    throw new Error(`cannot list ${resourceName(kind)}: ${messageOf(error)}`, { cause: error });
  }
  return objects;
}
