import type { KubeClient } from "../../../kube/client.ts";
import { SECOND, withDeadline } from "../../../support/time.ts";
import { summarize, type DomainSummary } from "../model/domain-index.ts";
import { DOMAINS } from "../model/resources.ts";

/** A namespace with more Domains than this is only counted, so that the work for one write stays small. */
export const MOST_LISTED = 100;

/** The API server lists this many Domains, or counts that many, for the work of one plain read. */
const LISTED_PER_READ = 5;
const COUNTED_PER_READ = 4000;

/** Nobody waits for a read longer than a review's timeout. */
const READ_TIMEOUT = 5 * SECOND;

export interface NamespaceRead {
  resourceVersion: string;
  count: number;
  /** Undefined if there are too many to list. */
  domains?: DomainSummary[];
}

/** What reading a namespace takes of the read budget, if it has about this many Domains. */
export function costOfReading(count: number): number {
  return 1 + Math.floor(count / (count > MOST_LISTED ? COUNTED_PER_READ : LISTED_PER_READ));
}

/** Reads of Domains that start after the call, and so miss no write that was made before it. */
export class LiveDomains {
  readonly #client: KubeClient;

  constructor(client: KubeClient) {
    this.#client = client;
  }

  async inNamespace(namespace: string, expectedCount: number): Promise<NamespaceRead> {
    const pageSize = expectedCount > MOST_LISTED ? 1 : 2 * MOST_LISTED;
    const { items, remaining, resourceVersion } = await this.#firstPage({ namespace, pageSize });
    const domains = items.length < pageSize ? items.map(summarize) : undefined;
    return { resourceVersion, count: items.length + remaining, domains };
  }

  /** The cluster's resourceVersion. */
  async version(): Promise<string> {
    // A list by namespace and name reads one key, whatever else is stored.
    const page = await this.#firstPage({ namespace: "default", fieldSelector: "metadata.name=none" });
    return page.resourceVersion;
  }

  #firstPage(options: { namespace: string; fieldSelector?: string; pageSize?: number }) {
    return withDeadline(READ_TIMEOUT, undefined, async (signal) => {
      for await (const page of this.#client.pages(DOMAINS, { ...options, signal })) return page;
      throw new Error("a list of Domains had no page");
    });
  }
}
