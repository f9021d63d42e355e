// What the cluster serves.
import { groupBy } from "../support/collections.ts";
import { messageOf } from "../support/errors.ts";
import type { Logger } from "../support/log.ts";
import { pause, SECOND, withDeadline } from "../support/time.ts";
import { ApiError, type KubeClient } from "./client.ts";
import { resourceName, type Resource } from "./object.ts";

/** One version of a resource or subresource. */
export interface Served {
  resource: Resource;
  subresource?: string;
  /** The kind of the request's object, which for a subresource is seldom the resource's. */
  kind: GroupVersionKind;
  verbs: string[];
}

interface GroupVersionKind {
  group: string;
  version: string;
  kind: string;
}

interface Endpoint {
  responseKind?: GroupVersionKind;
  verbs?: string[];
}

interface Group {
  metadata: { name?: string };
  versions?: {
    version: string;
    /** `Stale` while its extension API server is down. */
    freshness?: string;
    resources?: (Endpoint & {
      resource: string;
      scope: string;
      subresources?: (Endpoint & { subresource: string })[];
    })[];
  }[];
}

/** The whole API in one answer, even while an extension API server is down. */
const AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";

/** While nothing changes, each poll is two answers with no body. */
const POLL_INTERVAL = 2 * SECOND;
const READ_TIMEOUT = 10 * SECOND;

const ROOTS = ["/api", "/apis"];

interface GroupList {
  items?: Group[];
}

interface Document {
  etag?: string;
  groups: Group[];
}

export class NoAggregatedDiscovery extends Error {
  override message = "it has no aggregated discovery, which came with Kubernetes 1.30";
}

/** The core group first, and each group's preferred version first. */
export async function discover(client: KubeClient, signal: AbortSignal): Promise<Served[]> {
  const lists = ROOTS.map((path) => client.call<GroupList>({ path, headers: { accept: AGGREGATED }, signal }));
  return (await Promise.all(lists)).flatMap(groupsIn).flatMap(servedIn);
}

/** Follows the kinds that come and go. */
export class Discovery {
  served: readonly Served[] = [];
  /** Each resource once, with all of its versions, the preferred one first. */
  kinds: readonly Resource[] = [];
  /** How often `served` has changed. It is 0 until it has been read. */
  changes = 0;
  readonly #client: KubeClient;
  readonly #onChange: () => void;
  #documents: Document[] = [];
  #byName = new Map<string, Resource>();
  #reading?: Promise<void>;

  constructor(client: KubeClient, onChange: () => void = () => {}) {
    this.#client = client;
    this.#onChange = onChange;
  }

  find(group: string, plural: string): Resource | undefined {
    return this.#byName.get(`${group}/${plural}`);
  }

  /** Until the signal aborts. It never rejects. */
  async run(log: Logger, signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await pause(POLL_INTERVAL, signal)) {
      await this.refresh(signal).catch((error: unknown) => {
        if (!signal.aborted) log.warn({ error: messageOf(error) }, "discovery failed");
      });
    }
  }

  /** Calls that come together share one read. */
  refresh(signal?: AbortSignal): Promise<void> {
    this.#reading ??= withDeadline(READ_TIMEOUT, signal, (bounded) => this.#read(bounded)).finally(
      () => (this.#reading = undefined),
    );
    return this.#reading;
  }

  async #read(signal: AbortSignal): Promise<void> {
    const documents = await Promise.all(
      ROOTS.map((path, index) => readDocument(this.#client, path, this.#documents[index], signal)),
    );
    if (documents.every((document, index) => document === this.#documents[index])) return;
    this.#documents = documents;
    const groups = documents.flatMap((document) => document.groups);
    this.served = groups.flatMap((group) => {
      // Its kinds will be back, and writes to them must not go unjudged at that moment.
      const isDown = group.versions?.some(({ freshness }) => freshness === "Stale");
      const known = isDown ? this.served.filter(({ resource }) => resource.group === group.metadata.name) : [];
      return known.length > 0 ? known : servedIn(group);
    });
    const resources = this.served.flatMap(({ resource, subresource }) => (subresource ? [] : resource));
    this.kinds = [...groupBy(resources, resourceName).values()].map(([first, ...others]): Resource => {
      return { ...first, versions: [first.versions[0], ...others.map(({ versions }) => versions[0])] };
    });
    this.#byName = new Map(this.kinds.map((kind) => [`${kind.group}/${kind.plural}`, kind]));
    this.changes++;
    this.#onChange();
  }
}

/** It gives `known` itself if nothing has changed. */
async function readDocument(client: KubeClient, path: string, known: Document | undefined, signal: AbortSignal) {
  const asked = { accept: AGGREGATED, ...(known?.etag && { "if-none-match": known.etag }) };
  const { statusCode, headers, body } = await client.transport.open({ path, headers: asked, signal });
  const text = await body.text();
  if (known && statusCode === 304) return known;
  if (statusCode !== 200) throw new ApiError(statusCode, text);
  return { etag: headers["etag"]?.toString(), groups: groupsIn(JSON.parse(text) as GroupList) };
}

function groupsIn({ items }: GroupList): Group[] {
  if (!items) throw new NoAggregatedDiscovery();
  return items;
}

function servedIn({ metadata: { name: group = "" }, versions = [] }: Group): Served[] {
  return versions.flatMap(({ version, resources = [] }) =>
    resources.flatMap(({ resource: plural, scope, subresources = [], ...main }) => {
      const kind = main.responseKind?.kind ?? "";
      const resource: Resource = { group, versions: [version], kind, plural, namespaced: scope === "Namespaced" };
      return [{ ...main, subresource: undefined }, ...subresources].map(
        ({ subresource, responseKind, verbs = [] }) => ({
          resource,
          subresource,
          // Built-in kinds leave the group and version empty where they are the resource's own.
          kind: responseKind?.version ? responseKind : { group, version, kind: responseKind?.kind ?? kind },
          verbs,
        }),
      );
    }),
  );
}
