// What a team has today, read from a cluster or from files.
import pMap from "p-map";
import type { KubeClient } from "../../../kube/client.ts";
import { Discovery } from "../../../kube/discovery.ts";
import { kinds } from "../../../kube/kinds.ts";
import { distinctKinds, isKind, resourceName, type RawObject, type Resource } from "../../../kube/object.ts";
import { listStored } from "../../../kube/stored.ts";
import { UsageError } from "../../../support/errors.ts";
import { TTL_LABEL } from "../../generation/cleanup/ttl.ts";
import { EXCEPTION_KINDS, GLOBAL_ENTRIES, isKubernetesOwn, POLICY_KINDS } from "../kinds.ts";
import { objectsOf, placeOf, readManifests, sortOut } from "../offline/files.ts";
import { servedAmong } from "../offline/served.ts";

export interface Inventory {
  api: Pick<Discovery, "served" | "kinds" | "find">;
  policies: { object: RawObject; file?: string }[];
  exceptions: RawObject[];
  globalEntries: RawObject[];
  /** The ConfigMaps and Deployments of Kyverno's namespace. */
  installed: RawObject[];
  /** The resources that have an object with the label `cleanup.kyverno.io/ttl`. */
  expiring: string[];
}

const INSTALLED = [kinds.ConfigMap, kinds.Deployment] as Resource[];

export async function readCluster(client: KubeClient, kyvernoNamespace: string): Promise<Inventory> {
  const api = new Discovery(client);
  await api.refresh();
  const list = async (all: readonly Resource[], namespace?: string) =>
    (await Promise.all(all.map((kind) => listStored(client, kind, { namespace })))).flat();
  const policies = (await list(POLICY_KINDS)).map((object) => ({ object }));
  if (policies.length === 0) throw new UsageError("this cluster has no policy of Kyverno's. Check the context.");
  return {
    api,
    policies,
    exceptions: await list(EXCEPTION_KINDS),
    globalEntries: await list([GLOBAL_ENTRIES]),
    installed: await list(INSTALLED, kyvernoNamespace),
    expiring: await expiringIn(client, api),
  };
}

/** A kind that the caller may not list, or whose server is down, is passed over. */
async function expiringIn(client: KubeClient, { served }: Discovery): Promise<string[]> {
  const deletable = served.filter(({ verbs }) => verbs.includes("list") && verbs.includes("delete"));
  const hasSome = async (kind: Resource) =>
    (await client.list(kind, { labelSelector: TTL_LABEL }).catch(() => [])).length > 0;
  const all = distinctKinds(deletable.map(({ resource }) => resource));
  return (
    await pMap(all, async (kind) => ((await hasSome(kind)) ? resourceName(kind) : []), { concurrency: 4 })
  ).flat();
}

export async function readFolders(paths: readonly string[], kyvernoNamespace: string): Promise<Inventory> {
  const files = sortOut(await readManifests(paths));
  const policies = files.policies.filter(({ object }) => !isKubernetesOwn(object));
  if (policies.length === 0) {
    throw new UsageError(`there is no policy of Kyverno's in ${paths.join(", ")}. Name a folder that holds one.`);
  }
  const others = objectsOf(files.others);
  const all = servedAmong(others);
  const served = all.map((resource) => {
    const { group, versions, kind } = resource;
    return { resource, kind: { group, version: versions[0], kind }, verbs: ["list"] };
  });
  const find = (group: string, plural: string) => all.find((one) => one.group === group && one.plural === plural);
  const isInstalled = (object: RawObject) =>
    INSTALLED.some((kind) => isKind(object, kind)) &&
    (object.metadata?.namespace ?? kyvernoNamespace) === kyvernoNamespace;
  return {
    api: { served, kinds: all, find },
    policies: policies.map((manifest) => ({ object: manifest.object, file: placeOf(manifest) })),
    exceptions: objectsOf(files.exceptions),
    globalEntries: others.filter((object) => isKind(object, GLOBAL_ENTRIES)),
    installed: others.filter(isInstalled),
    expiring: [],
  };
}
