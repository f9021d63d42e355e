// A kind that a cluster lacks may be a CRD that is still to come. A slip in a built-in kind would only match nothing.
import { kinds } from "../kube/kinds.ts";
import { apiVersionOf, type KubeObject, type Resource } from "../kube/object.ts";
import { isSlipOf } from "../support/text.ts";

const BUILT_IN = Object.values<Resource<KubeObject>>(kinds);

/** A CRD's group must have a dot. */
const isBuiltInGroup = (group: string) => !group.includes(".") || BUILT_IN.some((one) => one.group === group);

/** The built-in kind that this one describes wrongly, if there is one. Kinds that `kinds` lacks are taken on trust. */
export function builtInMeantBy(written: Resource<KubeObject>): Resource<KubeObject> | undefined {
  const { group, versions, kind, plural, namespaced } = written;
  if (!isBuiltInGroup(group)) return undefined;
  const meant = BUILT_IN.find((one) => isSlipOf(kind, one.kind) || kind.toLowerCase() === one.plural);
  if (!meant) return undefined;
  const isServed = versions.some((version) => version === "v1" || meant.versions.includes(version));
  const isSame = group === meant.group && kind === meant.kind && plural === meant.plural;
  return isSame && isServed && namespaced === meant.namespaced ? undefined : meant;
}

export function describeKind(kind: Resource<KubeObject>): string {
  return `${apiVersionOf(kind)} ${kind.kind} (${kind.plural}, ${kind.namespaced ? "namespaced" : "cluster-scoped"})`;
}
