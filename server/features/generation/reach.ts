// The one place that bounds what a rule may write.
import { isNamespace } from "../../kube/matching.ts";
import { isKind, isName, splitApiVersion, titleOf, type RawObject, type Resource } from "../../kube/object.ts";
import type { Triggered } from "../policies/background.ts";
import type { Job } from "./job.ts";

/** The installation's own namespace holds its Config, its keys and the records. */
export function isOffLimits({ installation }: Pick<Job, "installation">, object: RawObject): boolean {
  return (isNamespace(object) ? object.metadata?.name : object.metadata?.namespace) === installation.namespace;
}

/** It throws unless the policy's text names that kind and place, for which its author's rights were checked. */
export function kindToWrite(job: Job<Triggered>, object: RawObject): Resource {
  const { name, namespace } = object.metadata ?? {};
  const { version } = splitApiVersion(object.apiVersion ?? "");
  const refuse = (why: string) => new Error(`cannot write ${titleOf(object)}: ${why}`);
  const kind = job.api.kinds.find((one) => isKind(object, one));
  if (!kind?.versions.includes(version)) throw refuse(`the cluster does not serve this kind at ${object.apiVersion}`);
  if ([name, namespace].some((part) => part && (typeof part !== "string" || !isName(part)))) {
    throw refuse("no object can have that name");
  }
  if (kind.namespaced && !namespace) throw refuse("it needs a namespace");
  if (job.tenant && (!kind.namespaced || namespace !== job.tenant)) {
    throw refuse("a namespaced policy cannot write outside its namespace");
  }
  const isNamed = job.rule.background.writes.some(
    (one) => isKind(object, one.kind) && (!one.namespace || !kind.namespaced || one.namespace === namespace),
  );
  if (!isNamed) throw refuse("the policy's text does not name this kind");
  if (isOffLimits(job, object)) throw refuse("no policy writes in Gatehouse's own namespace");
  return { ...kind, versions: [version] };
}
