import type { KubeClient } from "../kube/client.ts";
import { LiveReads } from "../replica/live-reads.ts";
import { stateOf, StateUnavailable, type State } from "../rules/state.ts";

/** Reads only what is asked for, and each thing once. A replica's caches would take every object of each kind. */
export function readOnDemand(client: KubeClient): State {
  const reads = new LiveReads(client, (_, read) => read());
  const answers = new Map<string, Promise<unknown>>();
  function once<T>(question: unknown[], read: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(question);
    if (!answers.has(key)) answers.set(key, read());
    return answers.get(key) as Promise<T>;
  }
  return {
    ...stateOf([]),
    get: (kind, name, namespace) => once(["get", kind, name, namespace], () => reads.get(kind, { name, namespace })),
    live: (...question) => once(question, () => reads.list(...question)),
    list() {
      throw new StateUnavailable("nothing is cached");
    },
  };
}
