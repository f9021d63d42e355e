// A fault in a Deployment's template is also in its ReplicaSets and its Pods. It is reported where it can be mended.
import type { RawObject, Resource } from "../kube/object.ts";
import { fieldsOf, listOf, textOf, type Fields } from "../support/json.ts";

/** Kinds that have a pod template, or are made from one, each after those that may own it. */
const WORKLOADS = [
  "CronJob",
  "DaemonSet",
  "Deployment",
  "ReplicationController",
  "StatefulSet",
  "Job",
  "ReplicaSet",
  "Pod",
];

/** A few megabytes. Past this, the objects of further owners are reported by themselves. */
const MOST_OWNERS = 50_000;

export function ownersFirst(kinds: readonly Resource[]): Resource[] {
  return kinds.toSorted((a, b) => WORKLOADS.indexOf(a.kind) - WORKLOADS.indexOf(b.kind));
}

/** Remembers the faults of workloads through one audit, which must read its kinds in the order of `ownersFirst`. */
export class OwnerFaults {
  readonly #faults = new Map<string, Set<string>>();
  /** By kind, the rules that some workload has passed. */
  readonly #passes = new Map<string | undefined, Set<string>>();
  readonly #workloads: readonly string[];

  constructor(customKinds: readonly string[] = []) {
    this.#workloads = [...WORKLOADS, ...customKinds];
  }

  /** Those of the object's passes that are not reported on its owner's kind. Pods come and go, and their owners stay. */
  ownPasses(object: RawObject, passed: readonly string[] = []): readonly string[] {
    if (!this.#workloads.includes(object.kind ?? "")) return passed;
    const ofKind = this.#passes.get(object.kind) ?? new Set();
    this.#passes.set(object.kind, ofKind);
    for (const rule of passed) ofKind.add(rule);
    const ofOwner = this.#passes.get(textOf(controllerOf(object)?.["kind"]));
    return passed.filter((rule) => !ofOwner?.has(rule));
  }

  /** Those of the object's faults that its owner does not have too. `keyOf` says which are the same. */
  own<T>(object: RawObject, faults: T[], keyOf: (fault: T) => string): T[] {
    const { kind = "", metadata: { namespace, uid } = {} } = object;
    if (faults.length === 0 || !this.#workloads.includes(kind)) return faults;
    if (kind !== "Pod" && this.#faults.size < MOST_OWNERS) {
      this.#faults.set(`${namespace}/${uid}`, new Set(faults.map(keyOf)));
    }

    const owner = textOf(controllerOf(object)?.["uid"]);
    if (owner === undefined || owner === uid) return faults;
    // A Deployment keeps its earlier versions for roll-backs. Nobody edits those, and they run nothing.
    if (kind === "ReplicaSet" && fieldsOf(object["spec"])["replicas"] === 0) return [];
    const reported = this.#faults.get(`${namespace}/${owner}`);
    return faults.filter((fault) => !reported?.has(keyOf(fault)));
  }
}

export function controllerOf({ metadata }: RawObject): Fields | undefined {
  const references = listOf(fieldsOf(metadata)["ownerReferences"]).map(fieldsOf);
  return references.find(({ controller }) => controller === true);
}
