// After etcd is restored from a backup, a watch from a version that etcd has lost is accepted, and stays silent.
import { hasStatus, pathOf, type KubeClient, type Selection } from "./client.ts";
import { keyOf, type KubeObject, type Metadata, type Resource } from "./object.ts";
import type { WatchEvent } from "./watch.ts";

export class EtcdRestored extends Error {
  override message = "etcd no longer has changes that this cache has seen, as after a restore from a backup";
}

/** An object as it was last seen. One that was deleted has no resourceVersion. */
export type Change = Pick<Metadata, "namespace" | "name" | "resourceVersion">;

interface List {
  metadata: { resourceVersion?: string };
  items?: KubeObject[] | null;
}

export function newerOf(change: Change | undefined, { metadata = {} }: KubeObject): Change {
  const { namespace, name, resourceVersion } = metadata;
  return Number(change?.resourceVersion) > Number(resourceVersion) ? change! : { namespace, name, resourceVersion };
}

/** How far a cache has followed one kind, and the checks that etcd still has that history. */
export class Position<T extends KubeObject> {
  readonly served: Resource<T>;
  resourceVersion: string;
  readonly #client: KubeClient;
  readonly #selection: Selection;
  /** A restore loses the newest change if it loses any, even where later writes have made up the revisions. */
  #newest?: Change;
  /** The change that `check` last looked for, until the watch brings a later one of that object. */
  #checked?: Change & { isMissing?: boolean };

  constructor(client: KubeClient, served: Resource<T>, selection: Selection, resourceVersion: string, newest?: Change) {
    this.served = served;
    this.resourceVersion = resourceVersion;
    this.#client = client;
    this.#selection = selection;
    this.#newest = newest;
  }

  /** Whether `check` found an object changed, and the watch has not brought that change yet. */
  get awaitsEvent(): boolean {
    return this.#checked?.isMissing === true;
  }

  advance({ type, object }: WatchEvent<T>): void {
    const { namespace, name, resourceVersion } = object.metadata ?? {};
    this.resourceVersion = resourceVersion ?? this.resourceVersion;
    if (type === "BOOKMARK") return;
    this.#newest = { namespace, name, resourceVersion: type === "DELETED" ? undefined : resourceVersion };
    if (this.#checked && keyOf(this.#checked) === keyOf(this.#newest)) this.#checked = undefined;
  }

  /** Resolves to etcd's revision, by a consistent read. It rejects if etcd does not answer, or has gone back. */
  async check(signal: AbortSignal): Promise<number> {
    if (!this.awaitsEvent) this.#checked = this.#newest && { ...this.#newest };
    const [checked, reached] = [this.#checked, Number(this.resourceVersion)];
    const { metadata, items } = await this.#read(checked, signal);
    const revision = Number(metadata.resourceVersion || NaN);
    if (revision < reached) throw new EtcdRestored();
    if (checked) checked.isMissing = items?.[0]?.metadata?.resourceVersion !== checked.resourceVersion;
    return revision;
  }

  /** An API server that was not restarted after a restore would replay the lost changes to a watch. */
  async isServerAheadOfEtcd(signal: AbortSignal): Promise<boolean> {
    const cached = await this.#read(this.#newest, signal, "0");
    const stored = await this.#read(this.#newest, signal);
    return Number(cached.metadata.resourceVersion) > Number(stored.metadata.resourceVersion);
  }

  /** A list, since a cache may have no right to `get`. With a name, it costs etcd one key. */
  #read(object: Change | undefined, signal: AbortSignal, resourceVersion?: string): Promise<List> {
    const { namespace, labelSelector, fieldSelector: given } = this.#selection;
    const byName = object?.name && `metadata.name=${object.name.replace(/[\\,=]/g, "\\$&")}`;
    const fieldSelector = [...new Set([given, byName])].filter(Boolean).join() || undefined;
    const path = pathOf(this.served, { namespace: object?.namespace ?? namespace });
    const query = { labelSelector, fieldSelector, resourceVersion, limit: 1 };
    return this.#client.call<List>({ path, query, signal }).catch(async (error: unknown) => {
      if (!object || !hasStatus(error, 403)) throw error;
      // Writers are told why a cache fails. This refusal names an object of any namespace, and the whole list's does not.
      await this.#read(undefined, signal);
      throw new Error(`${this.served.plural} was forbidden for a moment`);
    });
  }
}
