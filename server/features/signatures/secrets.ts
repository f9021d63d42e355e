// The Secrets that a verification reads: keys, and the credentials of registries.
import type { V1Secret, V1ServiceAccount } from "@kubernetes/client-node";
import type { Config } from "../../config/schema.ts";
import type { AdmissionRequest } from "../../kube/admission-review.ts";
import { kinds } from "../../kube/kinds.ts";
import { resource, type KubeObject, type Resource } from "../../kube/object.ts";
import { TEMPLATE_PATHS, type PodKind } from "../../rules/workloads.ts";
import { fieldsOf, listOf, textOf, valueAt, type Fields } from "../../support/json.ts";
import type { SecretRef } from "./attestor.ts";
import { Rejected } from "./errors.ts";
import type { Access, Caller } from "./images.ts";
import { dockerConfigIn } from "./registry/credentials.ts";

export type Get = <T extends KubeObject>(kind: Resource<T>, ref: Required<SecretRef>) => Promise<T | undefined>;

const SERVICE_ACCOUNTS = resource<V1ServiceAccount>("v1", "ServiceAccount");
const NAME = /^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/;
const MOST_PULL_SECRETS = 16;

/** Where one call's credentials are. It has no secret in it. */
export interface Keyring {
  named: readonly SecretRef[];
  pod?: { namespace: string; names: string[]; serviceAccount?: string };
}

export class Secrets {
  readonly #get: Get;
  readonly #config: Config;
  readonly #reading = new Map<string, Promise<unknown>>();

  constructor(get: Get, config: Config) {
    this.#get = get;
    this.#config = config;
  }

  /** Read for every write, so that a key which is removed is trusted no longer. */
  async keyIn(ref: SecretRef, { isTenant }: Caller): Promise<string> {
    if (isTenant) throw new Error("a namespaced policy cannot read Secrets");
    const key = (await this.#secret(ref))?.data?.["cosign.pub"];
    if (key) return Buffer.from(key, "base64").toString();
    throw new Rejected(
      `there is no Secret ${ref.namespace ?? this.#config.installation.namespace}/${ref.name} with a cosign.pub`,
    );
  }

  keyringOf({ secrets = [] }: Access, { isTenant, namespace, request }: Caller): Keyring {
    if (isTenant && secrets.length > 0) throw new Error("a namespaced policy cannot read Secrets");
    if (!this.#config.signatures.pullSecrets || !namespace || !request) return { named: secrets };
    const { imagePullSecrets, serviceAccountName } = podSpecIn(request);
    const names = namesIn(imagePullSecrets);
    // The API server gives a Pod that has none those of its service account, but gives a template nothing.
    const serviceAccount = names.length === 0 ? textOf(serviceAccountName) || "default" : undefined;
    return { named: secrets, pod: { namespace, names, serviceAccount } };
  }

  async dockerConfigs({ named, pod }: Keyring): Promise<Fields[]> {
    const { namespace = "", names = [], serviceAccount } = pod ?? {};
    const account = serviceAccount
      ? await this.#read(SERVICE_ACCOUNTS, { namespace, name: serviceAccount })
      : undefined;
    const ofPod = [...names, ...namesIn(account?.imagePullSecrets)].map((name) => ({ namespace, name }));
    return (await Promise.all([...named, ...ofPod].map((ref) => this.#secret(ref)))).map(dockerConfigIn);
  }

  #secret({ namespace = this.#config.installation.namespace, name }: SecretRef): Promise<V1Secret | undefined> {
    return this.#read(kinds.Secret, { namespace, name });
  }

  /** Writes that come together share one read. */
  async #read<T extends KubeObject>(kind: Resource<T>, ref: Required<SecretRef>): Promise<T | undefined> {
    if (!NAME.test(ref.name) || !NAME.test(ref.namespace)) return undefined;
    const key = `${kind.plural}/${ref.namespace}/${ref.name}`;
    const reading = this.#reading.get(key) ?? this.#get(kind, ref).finally(() => this.#reading.delete(key));
    this.#reading.set(key, reading);
    return reading as Promise<T | undefined>;
  }
}

export function podSpecIn({ object }: AdmissionRequest): Fields {
  const kind = object?.kind ?? "";
  return Object.hasOwn(TEMPLATE_PATHS, kind)
    ? fieldsOf(valueAt(object, [...TEMPLATE_PATHS[kind as PodKind], "spec"]))
    : {};
}

const namesIn = (references: unknown) =>
  listOf(references)
    .slice(0, MOST_PULL_SECRETS)
    .flatMap((one) => textOf(fieldsOf(one)["name"]) ?? []);
