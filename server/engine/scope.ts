// Which override or exception a write falls under.
import { namesRoles, type Where } from "../config/where.ts";
import { subjectOf, type User } from "../kube/admission-review.ts";
import { kinds } from "../kube/kinds.ts";
import type { KubeObject, RawObject, Resource } from "../kube/object.ts";
import { selects, type Labels } from "../kube/selectors.ts";
import { StateUnavailable } from "../rules/state.ts";
import { matchesAny } from "../support/glob.ts";
import type { Review, Variant } from "./active-rule.ts";
import { namesSuggestedBy, ownersOf, type Owner } from "./owners.ts";
import { holdsRoles } from "./roles.ts";

/** What `kinds`, `names` and `labels` are matched against: the object, or a workload that it was made for. */
export interface Subject {
  kind: string;
  names: readonly string[];
  /** An owner's labels are read when they are first needed. They are undefined if it is gone. */
  labels: Labels | (() => Promise<Labels | undefined>);
}

/** One write, as a `where` sees it. */
export class Scope {
  readonly #review: Review;
  readonly #resource: Resource<KubeObject>;
  readonly #object: RawObject;
  readonly #workload?: Scope;
  #subjects?: Subject[];
  #namespaceLabels?: Promise<Labels | undefined>;

  /** `workload` is for a Pod that is made here from a template, and is the scope of the template's own write. */
  constructor(review: Review, resource: Resource<KubeObject>, workload?: Scope) {
    this.#review = review;
    this.#resource = resource;
    this.#object = subjectOf(review.request);
    this.#workload = workload;
  }

  get user(): User {
    return this.#review.request.userInfo ?? {};
  }

  /** As for a webhook's namespaceSelector, a Namespace is in itself, and other cluster-scoped objects are in none. */
  get namespace(): string | undefined {
    if (this.#resource.namespaced) return this.#review.request.namespace ?? "";
    return this.#resource.kind === "Namespace" ? (this.#object.metadata?.name ?? "") : undefined;
  }

  get subjects(): readonly Subject[] {
    if (this.#subjects) return this.#subjects;
    const [{ request }, { kind }, object] = [this.#review, this.#resource, this.#object];
    const { name, generateName, labels } = object.metadata ?? {};
    const names = [request.name, name, generateName, ...namesSuggestedBy(kind, object)];
    const own = { kind, names: names.filter(isName), labels: labels ?? {} };
    const owners = this.#workload?.subjects ?? ownersOf(request, kind, object).map((owner) => this.#subjectOf(owner));
    return (this.#subjects = [own, ...owners]);
  }

  /**
   * A promise only if the answer turns on roles, or on the labels of the namespace or an owner. It rejects if they cannot
   * be read. It leaves `containers` and `images` to `Blame`.
   */
  matches(where: Where | undefined, ifOwnerIsUnread?: false): boolean | Promise<boolean> {
    if (!where) return true;
    const { namespace, user } = this;
    const isMatch =
      (!where.namespaces || (namespace !== undefined && matchesAny(where.namespaces, namespace))) &&
      (!where.users || matchesAny(where.users, user.username ?? "")) &&
      (!where.groups || where.groups.some((group) => user.groups?.includes(group))) &&
      this.#hasSubject(where, ifOwnerIsUnread);
    if (!isMatch || !(where.namespaceLabels ?? namesRoles(where))) return isMatch;
    return Promise.resolve(isMatch).then(async (yes) => yes && this.#matchesCluster(where));
  }

  /**
   * The index of the first override that matches, or -1. Every controller's write comes this way, and none may fail
   * for want of a live read, so one whose owner cannot be read is matched by its own labels alone.
   */
  firstMatch(items: readonly Pick<Variant, "where" | "also">[], from = 0): number | Promise<number> {
    for (let index = from; index < items.length; index++) {
      const { where, also } = items[index] ?? {};
      const isMatch = also ? this.#matchesEach([where, ...also]) : this.matches(where, false);
      if (isMatch === true) return index;
      if (isMatch) return isMatch.then((yes) => (yes ? index : this.firstMatch(items, index + 1)));
    }
    return -1;
  }

  namespaceLabels(): Promise<Labels | undefined> {
    return (this.#namespaceLabels ??= this.#readNamespaceLabels());
  }

  #matchesEach([first, ...rest]: readonly (Where | undefined)[]): boolean | Promise<boolean> {
    const isMatch = this.matches(first, false);
    if (!isMatch || rest.length === 0) return isMatch;
    return isMatch === true ? this.#matchesEach(rest) : isMatch.then((yes) => yes && this.#matchesEach(rest));
  }

  async #matchesCluster(where: Where): Promise<boolean> {
    if (where.namespaceLabels) {
      const labels = await this.namespaceLabels();
      if (!labels || !selects(where.namespaceLabels, labels)) return false;
    }
    return !namesRoles(where) || this.#review.deadline.race(holdsRoles(this.user, where, this.#review.state));
  }

  #hasSubject({ kinds: wanted, names, labels: selector }: Where, ifUnread?: false): boolean | Promise<boolean> {
    if (!wanted && !names && !selector) return true;
    const reads = [];
    for (const subject of this.subjects) {
      if (wanted && !wanted.includes(subject.kind)) continue;
      if (names && !subject.names.some((name) => matchesAny(names, name))) continue;
      if (!selector) return true;
      if (typeof subject.labels === "function") reads.push(subject.labels);
      else if (selects(selector, subject.labels)) return true;
    }
    if (reads.length === 0) return false;
    return Promise.all(reads.map((read) => read())).then(
      (all) => all.some((labels) => labels && selects(selector, labels)),
      (error: unknown) => (error instanceof StateUnavailable ? ifUnread : undefined) ?? Promise.reject(error),
    );
  }

  #subjectOf({ kind, name }: Owner): Subject {
    const { state, deadline } = this.#review;
    const read = async () => {
      const owner = await deadline.race(state.get(kinds[kind] as Resource<KubeObject>, name, this.namespace));
      return owner && (owner.metadata?.labels ?? {});
    };
    let labels: Promise<Labels | undefined> | undefined;
    return { kind, names: [name], labels: () => (labels ??= read()) };
  }

  async #readNamespaceLabels(): Promise<Labels | undefined> {
    const { state, deadline } = this.#review;
    const name = this.namespace;
    if (name === undefined) return undefined;
    const home = this.#resource.namespaced ? await deadline.race(state.get(kinds.Namespace, name)) : this.#object;
    return { ...home?.metadata?.labels, "kubernetes.io/metadata.name": name };
  }
}

const isName = (name: unknown): name is string => typeof name === "string" && name !== "";
