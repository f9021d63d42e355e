import { fileURLToPath } from "node:url";
import type { Feature } from "../../feature.ts";
import type { KubeClient } from "../../kube/client.ts";
import { resource, type RawObject } from "../../kube/object.ts";
import { messageOf } from "../../support/errors.ts";
import { kustomize } from "../tools/kustomize.ts";
import { waitUntil } from "../wait.ts";
import { CRD_KIND } from "./crds.ts";
import { withoutFeatures } from "./features.ts";
import { gatewayCrdsFrom, type GatewayCrds } from "./gateway-crds.ts";

export const FIELD_MANAGER = "gatehouse-dev";

const overlay = (path: string) => fileURLToPath(new URL(`../../../overlays/${path}`, import.meta.url));

/** These serve only pods, and no kubelet is here to run any. */
const POD_KINDS = ["Deployment", "Service", "PodDisruptionBudget", "PriorityClass", "ConfigMap"];

/** Nothing here outlives the session, so no CRD needs guarding. */
const CRD_GUARD = "gatehouse-keep-crds";

interface Crd extends RawObject {
  spec: { group: string; names: { kind: string; plural: string }; versions: { name: string; served: boolean }[] };
}

interface BaseOptions {
  gatewayCrds?: GatewayCrds;
  /** More CRDs. Each takes the place of Gateway API's, or a component's, of the same name. */
  crds?: RawObject[];
  without?: readonly Feature[];
  /** Folders of overlays/components. */
  components?: readonly string[];
}

/** Applies all of overlays/base but its pods, and Gateway API's CRDs. */
export async function installBase(client: KubeClient, options: BaseOptions = {}) {
  const { gatewayCrds, crds = [], without = [], components = [] } = options;
  const added = (await Promise.all(components.map((name) => kustomize(overlay(`components/${name}`))))).flat();
  const all = [...added, ...(await gatewayCrdsFrom(gatewayCrds)), ...crds];
  const byName = new Map(all.map((object) => [`${object.kind} ${object.metadata?.name}`, object]));
  await install(client, [...withoutFeatures(await baseManifests(), without), ...byName.values()]);
}

/** Adds Gateway API's CRDs to a cluster that was set up without them. */
export async function installGatewayCrds(client: KubeClient, dir?: string) {
  await install(client, await gatewayCrdsFrom(dir));
}

/** Applies the objects, and waits until the kinds that they define are served. */
export async function install(client: KubeClient, objects: RawObject[]) {
  const isPrerequisite = ({ kind }: RawObject) => kind === "Namespace" || kind === CRD_KIND;
  await Promise.all(objects.filter(isPrerequisite).map((object) => apply(client, object)));
  for (const crd of objects.filter((object): object is Crd => object.kind === CRD_KIND)) {
    await waitUntil(`${crd.metadata?.name} is served`, () => isServed(client, crd));
  }
  await Promise.all(objects.filter((object) => !isPrerequisite(object)).map((object) => apply(client, object)));
}

async function baseManifests(): Promise<RawObject[]> {
  const objects = await kustomize(overlay("base"));
  return objects.filter(({ kind = "", metadata }) => !POD_KINDS.includes(kind) && metadata?.name !== CRD_GUARD);
}

async function apply(client: KubeClient, object: RawObject) {
  const { apiVersion = "", kind = "", metadata } = object;
  const clusterScoped = kind === CRD_KIND || !metadata?.namespace;
  await client.apply(resource(apiVersion, kind, { clusterScoped }), object, FIELD_MANAGER).catch((error: unknown) => {
    throw new Error(`cannot apply ${kind} ${metadata?.name}: ${messageOf(error)}`, { cause: error });
  });
}

async function isServed(client: KubeClient, { spec: { group, names, versions } }: Crd): Promise<boolean> {
  const version = versions.find(({ served }) => served);
  if (!version) return true;
  return (await client.served(resource(`${group}/${version.name}`, names.kind, names))) !== undefined;
}
