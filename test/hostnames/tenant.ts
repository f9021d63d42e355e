import { waitUntil } from "../../server/dev/wait.ts";
import type { Condition, Domain } from "../../server/features/hostnames/model/domain.ts";
import { DOMAINS, HTTP_ROUTES } from "../../server/features/hostnames/model/resources.ts";
import { routingObject } from "../../server/features/hostnames/rules/shared/samples.ts";
import { hasStatus, type KubeClient } from "../../server/kube/client.ts";
import { kinds } from "../../server/kube/kinds.ts";
import type { Resource } from "../../server/kube/object.ts";

export type Terms = Omit<Domain["spec"], "domainName">;

/** "admitted", or the words of a refusal. A write that failed for any other cause throws. */
export type Outcome = string;

/** What the people of one namespace do. Each object is named after the hostname in it. */
export class Tenant {
  readonly namespace: string;
  readonly #client: KubeClient;

  static async create(client: KubeClient, namespace: string): Promise<Tenant> {
    await client.apply(kinds.Namespace, { metadata: { name: namespace } }, "test");
    return new Tenant(client, namespace);
  }

  constructor(client: KubeClient, namespace: string) {
    this.#client = client;
    this.namespace = namespace;
  }

  claim(domainName: string, terms: Terms = {}, name = domainName): Promise<Outcome> {
    return outcomeOf(this.#client.create(DOMAINS, { metadata: this.#ref(name), spec: { domainName, ...terms } }));
  }

  async amend(name: string, terms: Terms): Promise<void> {
    await this.#client.patch(DOMAINS, this.#ref(name), "merge", { spec: terms });
  }

  giveUp(name: string): Promise<void> {
    return this.#client.delete(DOMAINS, this.#ref(name));
  }

  domain(name: string): Promise<Domain | undefined> {
    return this.#client.get(DOMAINS, this.#ref(name));
  }

  async condition(name: string, type = "Ready"): Promise<Condition | undefined> {
    return (await this.domain(name))?.status?.conditions?.find((condition) => condition.type === type);
  }

  async reason(name: string, type?: string): Promise<string | undefined> {
    return (await this.condition(name, type))?.reason;
  }

  /** Waits for the Domain's condition to give this reason. */
  until(name: string, wanted: string, type?: string): Promise<void> {
    return waitUntil(`${this.namespace}/${name} is ${wanted}`, async () => {
      const reason = await this.reason(name, type);
      if (reason !== wanted) throw new Error(`it is ${reason ?? "undecided"}`);
      return true;
    });
  }

  serve(hostname: string, kind: Resource = HTTP_ROUTES, query = {}): Promise<Outcome> {
    const object = { ...routingObject(kind, hostname), metadata: this.#ref(hostname) };
    return outcomeOf(this.#client.create(kind, object, { query }));
  }

  /** A dry run of `serve`. */
  tryServing(hostname: string, kind?: Resource): Promise<Outcome> {
    return this.serve(hostname, kind, { dryRun: "All" });
  }

  stopServing(hostname: string, kind: Resource = HTTP_ROUTES): Promise<void> {
    return this.#client.delete(kind, this.#ref(hostname));
  }

  #ref(name: string) {
    return { namespace: this.namespace, name: name.replace("*", "any") };
  }
}

async function outcomeOf(write: Promise<unknown>): Promise<Outcome> {
  try {
    await write;
    return "admitted";
  } catch (error) {
    if (hasStatus(error, 403, 422) && error.message.includes("denied the request")) return error.message;
    throw error;
  }
}
