// What rules read of the cluster, when the cluster is some manifests.
import { isKind, keyOf, resourceName, type KubeObject, type RawObject, type Resource } from "../kube/object.ts";
import type { Manifest } from "../manifests/parse.ts";
import { stateOf, type State } from "../rules/state.ts";
import { asStored, nameOf } from "./api-server/stages.ts";

export class InputState {
  /** Every object, as it would be stored. */
  readonly whole: State;
  readonly #byKind = new Map<string, State>();

  constructor(manifests: readonly Manifest[], place: (manifest: Manifest) => RawObject, features: readonly object[]) {
    // A kind is prepared when it is first read, and most never are.
    const holding = (kind: Resource<KubeObject>) => {
      const state =
        this.#byKind.get(resourceName(kind)) ??
        stateOf(manifests.flatMap((it, serial) => (isKind(it.object, kind) ? [asStored(place(it), serial)] : [])));
      this.#byKind.set(resourceName(kind), state);
      return state;
    };
    this.whole = {
      ...stateOf([], features),
      get: (kind, name, namespace) => holding(kind).get(kind, name, namespace),
      list: (kind, namespace) => holding(kind).list(kind, namespace),
      live: (kind, namespace, options) => holding(kind).live(kind, namespace, options),
    };
  }

  /** While an object is being admitted, the cluster has its old version or none. A rule that counts relies on that. */
  during(object: RawObject, serial: number, stored?: RawObject): State {
    const { whole } = this;
    const key = keyOf({ ...object.metadata, name: nameOf(object, serial) });
    const old = stateOf(stored ? [stored] : []);
    const withOld = <T extends KubeObject>(kind: Resource<T>, all: T[], own: T[]) =>
      isKind(object, kind) ? [...all.filter(({ metadata }) => keyOf(metadata) !== key), ...own] : all;
    return {
      ...whole,
      get: (kind, name, namespace) =>
        (isKind(object, kind) && keyOf({ name, namespace }) === key ? old : whole).get(kind, name, namespace),
      list: (kind, namespace) => withOld(kind, whole.list(kind, namespace), old.list(kind, namespace)),
      live: async (kind, ...where) => withOld(kind, await whole.live(kind, ...where), await old.live(kind, ...where)),
    };
  }
}
