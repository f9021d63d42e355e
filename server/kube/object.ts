export interface Metadata {
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** The least that every Kubernetes object has. client-node's types fit it. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata?: Metadata;
}

/** An object of any kind, as the API server sent it. */
export interface RawObject extends KubeObject {
  metadata?: Metadata & { creationTimestamp?: string; deletionTimestamp?: string; [field: string]: unknown };
  [field: string]: unknown;
}

/** A kind, and where the API serves it. `T` is the type of its objects. */
export interface Resource<T extends KubeObject = RawObject> {
  group: string;
  /** Every version that is read the same way, the preferred one first. */
  versions: readonly [string, ...string[]];
  kind: string;
  plural: string;
  namespaced: boolean;
  /** Never set: it carries the type. */
  objectType?: T;
}

export interface ResourceOptions {
  /** Needed when it is not the lower-case kind with the usual English ending. */
  plural?: string;
  clusterScoped?: boolean;
  olderVersions?: string[];
}

/** Describes a kind: `resource("apps/v1", "Deployment")`. */
export function resource<T extends KubeObject = RawObject>(
  apiVersion: string,
  kind: string,
  { plural = pluralOf(kind), clusterScoped = false, olderVersions = [] }: ResourceOptions = {},
): Resource<T> {
  const { group, version } = splitApiVersion(apiVersion);
  return { group, versions: [version, ...olderVersions], kind, plural, namespaced: !clusterScoped };
}

function pluralOf(kind: string): string {
  const name = kind.toLowerCase();
  if (/(s|x|ch|sh)$/.test(name)) return `${name}es`;
  return /[^aeiou]y$/.test(name) ? `${name.slice(0, -1)}ies` : `${name}s`;
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf("/");
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

export function apiVersionOf({ group, versions }: Resource<KubeObject>): string {
  return group ? `${group}/${versions[0]}` : versions[0];
}

/** As kubectl writes it: `httproutes.gateway.networking.k8s.io`, or `pods`. */
export function resourceName({ plural, group }: Resource<KubeObject>): string {
  return group ? `${plural}.${group}` : plural;
}

export function distinctKinds<T extends Resource<KubeObject>>(all: readonly T[]): T[] {
  return [...new Map(all.map((kind) => [resourceName(kind), kind])).values()];
}

/** Whether the object is of that kind, in any version. */
export function isKind(object: KubeObject, { group, kind }: Resource<KubeObject>): boolean {
  return object.kind === kind && splitApiVersion(object.apiVersion ?? "").group === group;
}

/** Whether an object can have it. Any other text would change the path that it is put in. */
export const isName = (text: string) => !/^\.{0,2}$|[/%]/.test(text);

/** `namespace/name`, or the name of a cluster-scoped object. */
export function keyOf({ namespace, name = "" }: Metadata = {}): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Such as `Pod shop/web`. */
export const titleOf = ({ kind, metadata }: KubeObject) => `${kind} ${keyOf(metadata)}`;

/** As the API server writes a time, in whole seconds. */
export const timestampOf = (time: Date) => time.toISOString().replace(/\.\d+/, "");
