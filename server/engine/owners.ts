// The workloads that an object was made for. An override or an exception for one of them covers the object too.
import type { AdmissionRequest } from "../kube/admission-review.ts";
import { kinds } from "../kube/kinds.ts";
import { apiVersionOf, type RawObject } from "../kube/object.ts";
import { kindsCreatedBy, TEMPLATE_PATHS, type PodKind } from "../rules/workloads.ts";
import { fieldsOf, listOf, textOf } from "../support/json.ts";

export interface Owner {
  kind: PodKind;
  name: string;
}

const WORKLOAD_CONTROLLERS = new Set([
  "system:kube-controller-manager",
  ...["deployment", "replicaset", "statefulset", "daemon-set", "job", "cronjob", "replication"].map(
    (name) => `system:serviceaccount:kube-system:${name}-controller`,
  ),
]);

/** `check` and audits do not know who wrote an object. */
const OFFLINE_USERS = new Set(["gatehouse-check", "gatehouse-audit"]);

/** Anyone can write an owner reference, so it is believed only from Kubernetes' own controllers. */
function vouchesForOwners({ userInfo, options }: AdmissionRequest): boolean {
  const username = userInfo?.username ?? "";
  // An API server always sends options, so a user who takes one of the offline names gains nothing.
  return WORKLOAD_CONTROLLERS.has(username) || (OFFLINE_USERS.has(username) && options === undefined);
}

/** The object's controller, and then that one's. */
export function ownersOf(request: AdmissionRequest, kind: string, object: RawObject): Owner[] {
  if (!vouchesForOwners(request)) return [];
  const reference = listOf(object.metadata?.ownerReferences)
    .map(fieldsOf)
    .find(({ controller }) => controller === true);
  const [ownerKind = "", name] = [textOf(reference?.["kind"]), textOf(reference?.["name"])];
  if (!name || !isWorkload(ownerKind) || !kindsCreatedBy(ownerKind).includes(kind)) return [];
  if (reference?.["apiVersion"] !== apiVersionOf(kinds[ownerKind])) return [];
  const above = makerOf(ownerKind, name, object);
  return [{ kind: ownerKind, name }, ...(above ? [above] : [])];
}

/**
 * The names of the workloads that an object's own name points to. They are believed from anyone, since whoever can
 * choose such a name could also choose the workload's.
 */
export function namesSuggestedBy(kind: string, object: RawObject): string[] {
  const { name, generateName } = object.metadata ?? {};
  const stem = kind === "Pod" ? textOf(generateName)?.replace(/-$/, "") : textOf(name);
  if (!stem) return [];
  if (kind !== "Pod") return [makerOf(kind, stem, object)?.name].filter((one) => one !== undefined);
  const makers = [makerOf("ReplicaSet", stem, object), makerOf("Job", stem, object)];
  return [stem, ...makers.flatMap((maker) => maker?.name ?? [])];
}

/** A Deployment adds its template's hash to the name of a ReplicaSet, and a CronJob adds the minute to that of a Job. */
function makerOf(kind: string, name: string, { metadata }: RawObject): Owner | undefined {
  const dash = name.lastIndexOf("-");
  if (dash < 1) return undefined;
  const [stem, suffix] = [name.slice(0, dash), name.slice(dash + 1)];
  if (kind === "Job") return /^\d{8}$/.test(suffix) ? { kind: "CronJob", name: stem } : undefined;
  const isHashed = kind === "ReplicaSet" && suffix === metadata?.labels?.["pod-template-hash"];
  return isHashed ? { kind: "Deployment", name: stem } : undefined;
}

const isWorkload = (kind: string): kind is PodKind => kind !== "Pod" && Object.hasOwn(TEMPLATE_PATHS, kind);
