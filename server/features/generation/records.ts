// What the controller must not forget when the leader changes. It is kept in ConfigMaps of the installation's namespace.
import type { Installation } from "../../config/installation.ts";
import type { User } from "../../kube/admission-review.ts";
import { hasStatus, type KubeClient } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import type { Metadata, RawObject, Resource } from "../../kube/object.ts";
import { KIB } from "../../support/bytes.ts";
import { groupBy } from "../../support/collections.ts";

const RECORD_LABEL = "gatehouse.dev/record-of";
const CONFIG_MAPS = kinds.ConfigMap as Resource;
const HEAD = "rule";

/**
 * A ConfigMap takes new entries up to `forNew`, and lets them grow up to `forGrown`. Small pages keep a burst's writes
 * small.
 */
const PAGE_BYTES = { forNew: 64 * KIB, forGrown: 512 * KIB };

/** A write, with the resourceVersion that tells it from others in the same second. */
export interface Moment {
  at: number;
  resourceVersion: string;
}

export interface Head {
  policy: { kind: Resource; name: string; namespace?: string; uid: string; generation: number; crdUid?: string };
  rule: string;
  /** By kind of trigger: only what is written later counts. */
  since: Record<string, Moment>;
  /** Every kind that it has generated. */
  kinds: Resource[];
  deletesWithPolicy: boolean;
}

/** What a rule has done about one trigger. */
export interface Entry {
  /** The trigger's kind, namespace and name. */
  trigger: [resource: string, namespace: string, name: string];
  /** Of the trigger, and of the policy, when it was last handled. */
  stamp: string;
  generation: number;
  /** Set once the rule has generated for it. */
  operation?: "CREATE" | "UPDATE";
  user?: User;
  /** A fingerprint of all that the synchronized objects were made from. */
  inputs?: string;
  /** By the fingerprint of their names. */
  objects?: Record<string, [uid: string, stamp: string, wanted: string]>;
}

interface Page {
  resourceVersion?: string;
  data: Map<string, string>;
  bytes: number;
  isDirty: boolean;
}

/** The record of one rule: a head, and an entry for each trigger, by its UID. It holds no work that is yet to be done. */
export class RuleRecord {
  readonly id: string;
  readonly #client: KubeClient;
  readonly #installation: Installation;
  readonly #pages: Page[] = [];
  readonly #pageOf = new Map<string, Page>();
  #saving: Promise<unknown> = Promise.resolve();

  constructor(client: KubeClient, installation: Installation, id: string, stored: readonly RawObject[] = []) {
    this.#client = client;
    this.#installation = installation;
    this.id = id;
    for (const object of stored) this.#merge(Number(object.metadata?.name?.split("-").at(-1)), object);
  }

  get head(): Head | undefined {
    return this.#read(HEAD) as Head | undefined;
  }

  set head(head: Head) {
    this.#write(HEAD, JSON.stringify(head));
  }

  get uids(): string[] {
    return [...this.#pageOf.keys()].filter((key) => key !== HEAD);
  }

  get(uid: string): Entry | undefined {
    return this.#read(uid) as Entry | undefined;
  }

  set(uid: string, entry: Entry): void {
    this.#write(uid, JSON.stringify(entry));
  }

  delete(uid: string): void {
    const page = this.#pageOf.get(uid);
    if (!page) return;
    page.bytes -= uid.length + (page.data.get(uid)?.length ?? 0);
    page.data.delete(uid);
    page.isDirty = true;
    this.#pageOf.delete(uid);
  }

  /** Writes the pages that have changed. */
  save(signal?: AbortSignal): Promise<void> {
    const saved = this.#saving.then(async () => {
      for (const [index, page] of this.#pages.entries()) if (page?.isDirty) await this.#savePage(index, page, signal);
    });
    this.#saving = saved.catch(() => {});
    return saved;
  }

  /** The head goes last, so that a new leader can finish. */
  async remove(signal: AbortSignal): Promise<void> {
    for (const index of [...this.#pages.keys()].toReversed()) {
      await this.#client.delete(CONFIG_MAPS, this.#metadataOf(index), { signal });
    }
  }

  #read(key: string): unknown {
    const text = this.#pageOf.get(key)?.data.get(key);
    return text === undefined ? undefined : JSON.parse(text);
  }

  #write(key: string, text: string): void {
    const former = this.#pageOf.get(key);
    if (former?.data.get(key) === text) return;
    this.delete(key);
    const roomy = this.#pages.findIndex((page) => !page || page.bytes < PAGE_BYTES.forNew);
    const stays = former && (key === HEAD || former.bytes < PAGE_BYTES.forGrown);
    const page = stays ? former : this.#page(roomy < 0 ? this.#pages.length : roomy);
    this.#put(page, key, text);
    page.isDirty = true;
  }

  #page(index: number): Page {
    return (this.#pages[index] ??= { data: new Map(), bytes: 0, isDirty: false });
  }

  #put(page: Page, key: string, text: string): void {
    page.data.set(key, text);
    page.bytes += key.length + text.length;
    this.#pageOf.set(key, page);
  }

  #merge(index: number, stored: RawObject | undefined): void {
    const page = this.#page(index);
    page.resourceVersion = stored?.metadata?.resourceVersion;
    for (const [key, text] of Object.entries((stored?.["data"] ?? {}) as Record<string, string>)) {
      if (!this.#pageOf.has(key)) this.#put(page, key, text);
    }
  }

  async #savePage(index: number, page: Page, signal?: AbortSignal): Promise<void> {
    const { resourceVersion } = page;
    const metadata = { ...this.#metadataOf(index), resourceVersion, labels: { [RECORD_LABEL]: this.id } };
    const object = { metadata, data: Object.fromEntries(page.data) };
    page.isDirty = false;
    try {
      const saved = await this.#client[resourceVersion ? "replace" : "create"](CONFIG_MAPS, object, { signal });
      page.resourceVersion = saved.metadata?.resourceVersion;
    } catch (error) {
      page.isDirty = true;
      // Another leader wrote it. What either has done stays done.
      if (hasStatus(error, 404, 409)) this.#merge(index, await this.#client.get(CONFIG_MAPS, metadata, { signal }));
      throw error;
    }
  }

  #metadataOf(index: number): Metadata & { name: string } {
    const { name, namespace } = this.#installation;
    return { namespace, name: `${name}-record-${this.id}-${index}` };
  }
}

export async function loadRecords(client: KubeClient, installation: Installation, signal: AbortSignal) {
  const { namespace } = installation;
  const pages = await client.list(CONFIG_MAPS, { namespace, labelSelector: RECORD_LABEL, signal });
  const byId = groupBy(pages, ({ metadata }) => metadata?.labels?.[RECORD_LABEL] ?? "");
  return new Map([...byId].map(([id, stored]) => [id, new RuleRecord(client, installation, id, stored)]));
}

/** When Gatehouse first enforced policies here. Until then another engine may have handled their triggers. */
export async function firstStart(client: KubeClient, { name, namespace }: Installation, signal: AbortSignal) {
  const metadata = { namespace, name: `${name}-first-start` };
  const marker =
    (await client.get(CONFIG_MAPS, metadata, { signal })) ??
    (await client.create(CONFIG_MAPS, { metadata }, { signal }));
  const { creationTimestamp = "", resourceVersion = "" } = marker.metadata ?? {};
  return { at: Date.parse(creationTimestamp), resourceVersion } satisfies Moment;
}

/** Kubernetes promises no order of versions between kinds, so they only break a tie. */
export const isAfter = (a: Moment, b: Moment) =>
  a.at === b.at ? Number(a.resourceVersion) > Number(b.resourceVersion) : a.at > b.at;
