// The policies that a cluster holds, and what bears on them.
import { isLoading, WatchCache } from "../../../kube/cache.ts";
import { isKind, type Metadata, type RawObject, type Resource } from "../../../kube/object.ts";
import type { RuleSourceContext } from "../../../ruleset/source.ts";
import { textOf } from "../../../support/json.ts";
import { truncate } from "../../../support/text.ts";
import { HEADING_ANNOTATIONS } from "../heading.ts";
import {
  AUTOGEN_ANNOTATION,
  EXCEPTION_KINDS,
  GLOBAL_ENTRIES,
  MUTATING_ADMISSION_POLICIES,
  MUTATING_BINDINGS,
  POLICY_EXCEPTIONS,
  POLICY_KINDS,
  VALIDATING_ADMISSION_POLICIES,
  VALIDATING_BINDINGS,
} from "../kinds.ts";
import { idOf } from "./id.ts";
import { isTooLarge } from "./quota.ts";

const LONGEST_ANNOTATION = 200;

export interface Stored {
  id: string;
  object: RawObject;
  /** The size of its spec. */
  bytes: number;
}

/** Less all that no policy's meaning depends on, which its author could make as large as etcd allows. */
export function toStored({ apiVersion, kind, metadata = {}, spec }: RawObject): Stored {
  const { name, namespace, uid, generation, creationTimestamp } = metadata;
  const annotations = annotationsOf(metadata);
  const object = { apiVersion, kind, metadata: { name, namespace, uid, generation, creationTimestamp, annotations } };
  const bytes = Buffer.byteLength(JSON.stringify(spec) ?? "");
  const isNeverRun = kind !== POLICY_EXCEPTIONS.kind && isTooLarge(bytes, namespace);
  return { id: idOf(object), object: isNeverRun ? object : { ...object, spec }, bytes };
}

function annotationsOf({ annotations }: Metadata): Record<string, string> {
  const values = [AUTOGEN_ANNOTATION, ...HEADING_ANNOTATIONS].map((key) => [key, textOf(annotations?.[key])] as const);
  return Object.fromEntries(
    values.flatMap(([key, value]) => (value === undefined ? [] : [[key, truncate(value, LONGEST_ANNOTATION)]])),
  );
}

/** Changes when the policy's meaning may have. An edit of an annotation leaves the generation as it was. */
export const versionOf = ({ id, object: { metadata } }: Stored) =>
  JSON.stringify([id, metadata?.generation, metadata?.annotations]);

type Cache = WatchCache<RawObject, Stored>;

const valuesOf = (caches: readonly Cache[]) => caches.flatMap((cache) => [...cache.values()]);

export class StoredPolicies {
  /** The cluster's own are under "". */
  readonly #byNamespace = new Map<string, Map<string, Stored>>();
  readonly #policies: Cache[];
  readonly #exceptions: Cache[];
  readonly #globalEntries: Cache[];
  readonly #admissionPolicies: Cache[];
  readonly #bindings: Cache[];
  readonly #exceptionsFromFiles: Stored[] = [];
  readonly #globalEntriesFromFiles: Stored[] = [];

  /** `onChange` is told the namespace whose policies have changed, or nothing if any may have. */
  constructor(
    { client, config, log }: Omit<RuleSourceContext, "current">,
    onChange: (namespace?: string) => void,
    { onlyKyvernos = false } = {},
  ) {
    const cacheOf = (kind: Resource, namespace?: string) =>
      new WatchCache(client, kind, { log, namespace, optional: true, keep: toStored });
    const { enabled, exceptionNamespaces } = config.policies;
    const watched = <T>(items: T[]) => (enabled ? items : []);
    const cachesOf = (...kinds: Resource[]) => watched(kinds).map((kind) => cacheOf(kind));
    this.#policies = cachesOf(...POLICY_KINDS);
    this.#exceptions = watched(exceptionNamespaces).flatMap((namespace) =>
      EXCEPTION_KINDS.map((kind) => cacheOf(kind, namespace)),
    );
    this.#globalEntries = cachesOf(GLOBAL_ENTRIES);
    this.#admissionPolicies = onlyKyvernos ? [] : cachesOf(VALIDATING_ADMISSION_POLICIES, MUTATING_ADMISSION_POLICIES);
    this.#bindings = onlyKyvernos ? [] : cachesOf(VALIDATING_BINDINGS, MUTATING_BINDINGS);

    for (const cache of this.#policies) {
      cache.onChange((_, now, before) => {
        // A change of status.
        if (now && before && versionOf(now) === versionOf(before)) return;
        onChange(this.#index(now, before));
      });
    }
    for (const cache of this.#exceptions) cache.onChange(() => onChange());
    for (const cache of [...this.#globalEntries, ...this.#kubernetesOwn]) cache.onChange(() => onChange(""));
  }

  addFromFiles(objects: readonly RawObject[]): void {
    for (const object of objects) {
      const { metadata: { name, namespace, annotations } = {} } = object;
      const isOfCluster = POLICY_KINDS.some((kind) => isKind(object, kind) && !kind.namespaced);
      const stored = toStored({
        ...object,
        metadata: { name, namespace: isOfCluster ? undefined : namespace || "default", annotations },
      });
      if (object.kind === POLICY_EXCEPTIONS.kind) this.#exceptionsFromFiles.push(stored);
      else if (isKind(object, GLOBAL_ENTRIES)) this.#globalEntriesFromFiles.push(stored);
      else this.#index(stored, undefined);
    }
  }

  async run(signal: AbortSignal): Promise<void> {
    const caches = [...this.#kyvernos, ...this.#kubernetesOwn];
    await Promise.all(caches.map((cache) => cache.run(signal)));
  }

  /** Kubernetes' own policies decide no write, so a replica that may not read them starts all the same. */
  get loaded(): boolean {
    const isAuditLoading = this.#kubernetesOwn.some(isLoading);
    return !isAuditLoading && this.#kyvernos.every(({ loaded }) => loaded);
  }

  get namespaces(): string[] {
    return [...this.#byNamespace.keys()];
  }

  /** The oldest first. */
  policiesIn(namespace: string): Stored[] {
    const ageOf = ({ id, object }: Stored) => `${object.metadata?.creationTimestamp ?? ""} ${id}`;
    return [...(this.#byNamespace.get(namespace)?.values() ?? [])].toSorted((a, b) => (ageOf(a) < ageOf(b) ? -1 : 1));
  }

  get exceptions(): Stored[] {
    return [...this.#exceptionsFromFiles, ...valuesOf(this.#exceptions)];
  }

  get globalEntries(): Stored[] {
    return [...this.#globalEntriesFromFiles, ...valuesOf(this.#globalEntries)];
  }

  get admissionPolicies(): Stored[] {
    return valuesOf(this.#admissionPolicies);
  }

  get bindings(): Stored[] {
    return valuesOf(this.#bindings);
  }

  get #kyvernos(): Cache[] {
    return [...this.#policies, ...this.#exceptions, ...this.#globalEntries];
  }

  get #kubernetesOwn(): Cache[] {
    return [...this.#admissionPolicies, ...this.#bindings];
  }

  #index(now: Stored | undefined, before: Stored | undefined): string {
    const namespace = (now ?? before)?.object.metadata?.namespace ?? "";
    const policies = this.#byNamespace.get(namespace) ?? new Map<string, Stored>();
    if (before) policies.delete(before.id);
    if (now) policies.set(now.id, now);
    if (policies.size > 0) this.#byNamespace.set(namespace, policies);
    else this.#byNamespace.delete(namespace);
    return namespace;
  }
}
