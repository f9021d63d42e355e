import type { V1LabelSelector } from "@kubernetes/client-node";
import { isKind, keyOf, resourceName, type KubeObject, type Resource } from "../kube/object.ts";
import { selects } from "../kube/selectors.ts";

export interface LiveOptions {
  /** As in a Deployment: `{ matchLabels: { app: "web" } }`. */
  labelSelector?: V1LabelSelector;
}

/** What a rule may read of the cluster. */
export interface State {
  /** One object of a kind that the rule lists under `lookups`. A miss in the cache is checked live. */
  get<T extends KubeObject>(kind: Resource<T>, name: string, namespace?: string): Promise<Readonly<T> | undefined>;
  /** The cached objects of a kind that the rule lists under `lookups`. */
  list<T extends KubeObject>(kind: Resource<T>, namespace?: string, options?: LiveOptions): Readonly<T>[];
  /** The objects of a kind as the API server has them now. It costs a call, so prefer `list` unless you count. */
  live<T extends KubeObject>(kind: Resource<T>, namespace?: string, options?: LiveOptions): Promise<Readonly<T>[]>;
  /** A feature's own state, by its class. It serves the built-in rules, and may change in any release. */
  of<T extends object>(type: new () => T): T;
}

/** A read failed through no fault of the rule. */
export class StateUnavailable extends Error {
  constructor(detail?: string) {
    super(["this replica cannot read from the API server", detail].filter(Boolean).join(": "));
  }
}

/** The replica lacks the right to a kind, and so does every other. */
export class StateForbidden extends StateUnavailable {}

export function featureStateIn<T extends object>(values: readonly object[], type: new () => T): T {
  for (const value of values) if (value instanceof type) return value;
  throw new Error(`it reads ${type.name}, which no enabled feature keeps`);
}

/** The state of a cluster that holds just these objects, and these features' states. */
export function stateOf(objects: readonly KubeObject[], featureStates: readonly object[] = []): State {
  const byKind = new Map<string, Map<string, KubeObject>>();
  function ofKind<T extends KubeObject>(kind: Resource<T>): Map<string, T> {
    const found =
      byKind.get(resourceName(kind)) ??
      new Map(objects.filter((object) => isKind(object, kind)).map((object) => [keyOf(object.metadata), object]));
    byKind.set(resourceName(kind), found);
    return found as Map<string, T>;
  }
  const list = <T extends KubeObject>(kind: Resource<T>, namespace?: string, { labelSelector }: LiveOptions = {}) =>
    [...ofKind(kind).values()].filter(
      ({ metadata }) =>
        (namespace === undefined || metadata?.namespace === namespace) &&
        (!labelSelector || selects(labelSelector, metadata?.labels)),
    );
  return {
    get: async (kind, name, namespace) => ofKind(kind).get(keyOf({ name, namespace })),
    list,
    live: async (kind, namespace, options) => list(kind, namespace, options),
    of: (type) => featureStateIn(featureStates, type),
  };
}
