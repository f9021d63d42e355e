// Sends a question to its registry, with the asker's credentials and within the asker's reach.
import type { Config } from "../../config/schema.ts";
import { CONTAINER_LISTS } from "../../rules/workloads.ts";
import { fieldsOf, listOf, textOf, type Fields } from "../../support/json.ts";
import { Rejected } from "./errors.ts";
import { Flights } from "./flights.ts";
import type { Access, Caller } from "./images.ts";
import { Recent } from "./recent.ts";
import { canonicalHost, referenceOf, type Reference } from "./reference.ts";
import { systemResolver, type Resolve } from "./registry/addresses.ts";
import { loginsFor } from "./registry/credentials.ts";
import { Repository, sha256, type Entrance } from "./registry/repository.ts";
import { PATIENCE, Transport, type Reply } from "./registry/transport.ts";
import { podSpecIn, Secrets, type Get } from "./secrets.ts";

export interface RegistriesOptions {
  config: Config;
  get: Get;
  resolve?: Resolve;
  /** The user's own logins, on the user's own machine. */
  dockerConfig?: Fields;
}

/** How one caller reaches one repository: with its credentials, and only the hosts that it may. */
export interface Way {
  /** Equal for those whom the registry would treat alike. */
  key: string;
  ask<T>(question: string, work: (repository: Repository) => Promise<T>, patience?: number): Promise<T>;
}

export class Registries {
  readonly secrets: Secrets;
  readonly transport: Transport;
  readonly #options: RegistriesOptions;
  readonly #flights = new Flights();
  readonly #entrances = new Recent<Entrance>(500);
  readonly #pending = new Map<string, Promise<Reply>>();

  constructor(options: RegistriesOptions) {
    const { config, get, resolve = systemResolver() } = options;
    this.#options = options;
    this.secrets = new Secrets(get, config);
    this.transport = new Transport(resolve, config.signatures.caBundle);
  }

  wayTo(reference: Reference, access: Access, caller: Caller): Way {
    const { config, dockerConfig = {} } = this.#options;
    const { namespace, isTenant = false } = caller;
    const { host } = reference;
    const hosts = [...config.signatures.registries.map(canonicalHost), ...(isTenant ? [] : (access.hosts ?? []))];
    const names = (one: string) => hosts.includes(one) || hosts.includes(one.replace(/(:\d+)?$/, ":"));
    // Any other host would be a URL call of the tenant's choosing.
    if (isTenant && !names(host) && !hostsOfPod(caller).includes(host)) {
      throw new Rejected(
        `a namespaced policy reaches only its Pod's own registries and signatures.registries, not ${host}`,
      );
    }
    // A named registry may keep its tokens and its blobs on other ports.
    const ownName = names(host) && new URL(`https://${host}`).hostname;
    const isNamed = (url: URL) => url.hostname === ownName || names(canonicalHost(url.host));
    const allowHttp = !isTenant && access.allowHttp === true;

    const keyring = this.secrets.keyringOf(access, caller);
    const key = sha256(JSON.stringify([keyring, hosts, allowHttp, isTenant && namespace]));
    const logins = async () => loginsFor(reference, [...(await this.secrets.dockerConfigs(keyring)), dockerConfig]);
    const around = {
      transport: this.transport,
      entrances: this.#entrances,
      pending: this.#pending,
      accessKey: key,
      logins,
    };
    return {
      key,
      ask: (question, work, patience = PATIENCE) =>
        this.#flights.join({
          key: `${key} ${question}`,
          namespace: isTenant ? `policies of ${namespace}` : namespace,
          host,
          patience,
          work: (limits) => work(new Repository(reference, { ...around, route: { ...limits, isNamed, allowHttp } })),
        }),
    };
  }
}

function hostsOfPod({ request }: Caller): string[] {
  const spec = request ? podSpecIn(request) : {};
  const containers = CONTAINER_LISTS.flatMap((list) => listOf(spec[list]));
  return containers.map((container) => referenceOf(textOf(fieldsOf(container)["image"]) ?? "").host);
}
