import type { V1LabelSelector } from "@kubernetes/client-node";
import { hasStatus, type KubeClient, type Ref } from "../kube/client.ts";
import { resourceName, type KubeObject, type RawObject, type Resource } from "../kube/object.ts";
import { LIVE_READ_TIMEOUT } from "../kube/read-budget.ts";
import { selects } from "../kube/selectors.ts";
import { StateUnavailable, type LiveOptions } from "../rules/state.ts";
import { messageOf } from "../support/errors.ts";
import { deepFreeze } from "../support/json.ts";
import { withDeadline } from "../support/time.ts";
import type { Ration } from "./rations.ts";

const LABEL_KEY = /^([a-z\d]([-a-z\d.]{0,251}[a-z\d])?\/)?[a-zA-Z\d]([-\w.]{0,61}[a-zA-Z\d])?$/;
const LABEL_VALUE = /^([a-zA-Z\d]([-\w.]{0,61}[a-zA-Z\d])?)?$/;

type Read<T extends KubeObject, Result> = (served: Resource<T>, signal: AbortSignal) => Promise<Result>;

/** The reads that rules make of the API server. Each gives a checked answer, or throws StateUnavailable. */
export class LiveReads {
  readonly #client: KubeClient;
  readonly #ration: Ration;

  constructor(client: KubeClient, ration: Ration) {
    this.#client = client;
    this.#ration = ration;
  }

  get<T extends KubeObject>(kind: Resource<T>, ref: Ref): Promise<T | undefined> {
    return this.#read(kind, ref, (served, signal) => this.#client.get(served, ref, { signal }));
  }

  async list<T extends KubeObject>(kind: Resource<T>, namespace?: string, options: LiveOptions = {}): Promise<T[]> {
    const labelSelector = narrowingOf(options.labelSelector);
    const found = await this.#read(kind, { namespace, labelSelector }, (served, signal) =>
      this.#client.list(served, { namespace, labelSelector, signal }),
    );
    return (found ?? []).filter(({ metadata }) => selects(options.labelSelector, metadata?.labels)).map(keep);
  }

  #read<T extends KubeObject, Result>(kind: Resource<T>, which: object, read: Read<T, Result>) {
    return this.#ration(JSON.stringify([resourceName(kind), kind.versions, which]), () => this.#readNow(kind, read));
  }

  /** Undefined if the cluster serves no version of the kind. */
  async #readNow<T extends KubeObject, Result>(kind: Resource<T>, read: Read<T, Result>): Promise<Result | undefined> {
    try {
      return await withDeadline(LIVE_READ_TIMEOUT, undefined, async (signal) => {
        const served = kind.versions.length > 1 ? await this.#client.served(kind, signal) : kind;
        return served && read(served, signal);
      });
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw hasStatus(error, 400) ? error : new StateUnavailable(`${resourceName(kind)}: ${messageOf(error)}`);
    }
  }
}

/** The part of a selector that the API server is asked to apply. A label may be a tenant's text, and must stay one. */
export function narrowingOf(selector: V1LabelSelector = {}): string | undefined {
  const terms = Object.entries(selector.matchLabels ?? {})
    .filter(([key, value]) => LABEL_KEY.test(key) && LABEL_VALUE.test(value))
    .map(([key, value]) => `${key}=${value}`);
  return terms.join(",") || undefined;
}

/** Looked-up objects are shared between requests, so they are frozen; managedFields is half of their size. */
export function keep<T extends KubeObject>(object: T): T {
  delete (object as KubeObject as RawObject).metadata?.["managedFields"];
  return deepFreeze(object);
}
