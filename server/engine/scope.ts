// Which override or exception a write falls under.
import type { Where } from "../config/where.ts";
import { subjectOf } from "../kube/admission-review.ts";
import { kinds } from "../kube/kinds.ts";
import type { KubeObject, RawObject, Resource } from "../kube/object.ts";
import { selects, type Labels } from "../kube/selectors.ts";
import { matchesAny } from "../support/glob.ts";
import type { Review } from "./active-rule.ts";

/** One write, as a `where` sees it. */
export class Scope {
  readonly #review: Review;
  readonly #resource: Resource<KubeObject>;
  readonly #object: RawObject;
  #namespaceLabels?: Promise<Labels | undefined>;

  constructor(review: Review, resource: Resource<KubeObject>) {
    this.#review = review;
    this.#resource = resource;
    this.#object = subjectOf(review.request);
  }

  /** A promise only if the answer turns on the namespace's labels. It rejects if they cannot be read. */
  matches(where: Where | undefined): boolean | Promise<boolean> {
    if (!where) return true;
    const { name, userInfo } = this.#review.request;
    const { username = "", groups = [] } = userInfo ?? {};
    const { metadata = {} } = this.#object;
    const namespace = this.#namespace();
    const ownNames = [name, metadata.name, metadata.generateName].filter(
      (one) => typeof one === "string" && one !== "",
    );
    const isMatch =
      (!where.kinds || where.kinds.includes(this.#resource.kind)) &&
      (!where.namespaces || (namespace !== undefined && matchesAny(where.namespaces, namespace))) &&
      (!where.names || ownNames.some((one) => matchesAny(where.names ?? [], one ?? ""))) &&
      (!where.users || matchesAny(where.users, username)) &&
      (!where.groups || where.groups.some((group) => groups.includes(group))) &&
      (!where.labels || selects(where.labels, metadata.labels ?? {}));
    if (!isMatch || !where.namespaceLabels) return isMatch;
    this.#namespaceLabels ??= this.#readNamespaceLabels();
    return this.#namespaceLabels.then((labels) => labels !== undefined && selects(where.namespaceLabels, labels));
  }

  /** The index of the first that matches, or -1. */
  firstMatch(items: readonly { where?: Where }[], from = 0): number | Promise<number> {
    for (let index = from; index < items.length; index++) {
      const isMatch = this.matches(items[index]?.where);
      if (isMatch === true) return index;
      if (isMatch) return isMatch.then((yes) => (yes ? index : this.firstMatch(items, index + 1)));
    }
    return -1;
  }

  /** As for a webhook's namespaceSelector, a Namespace is in itself, and other cluster-scoped objects are in none. */
  #namespace(): string | undefined {
    if (this.#resource.namespaced) return this.#review.request.namespace ?? "";
    return this.#resource.kind === "Namespace" ? (this.#object.metadata?.name ?? "") : undefined;
  }

  async #readNamespaceLabels(): Promise<Labels | undefined> {
    const { state, deadline } = this.#review;
    const name = this.#namespace();
    if (name === undefined) return undefined;
    const home = this.#resource.namespaced ? await deadline.race(state.get(kinds.Namespace, name)) : this.#object;
    return { ...home?.metadata?.labels, "kubernetes.io/metadata.name": name };
  }
}
