// The roles and bindings that the API server makes as it starts, and restores. Nobody can mend a fault in one.
import { splitApiVersion, type RawObject } from "../kube/object.ts";
import { fieldsOf, listOf, textOf } from "../support/json.ts";

const USER_FACING = ["cluster-admin", "admin", "edit", "view", "extension-apiserver-authentication-reader"];
const NAMESPACES = [undefined, "kube-system", "kube-public"];

/** The only bindings that Kubernetes gives to everyone. */
const FOR_EVERYONE = /^system:(basic-user|discovery|public-info-viewer|[-a-z]+-discovery)$/;
const EVERYONE = /^system:(anonymous|(un)?authenticated|serviceaccounts?)(:|$)/;

/** A tenant can copy the label, and an administrator can add a subject. Both are still audited. */
export function isDefaultRole({ apiVersion = "", metadata = {}, subjects }: RawObject): boolean {
  const { name = "", namespace, labels } = metadata;
  if (labels?.["kubernetes.io/bootstrapping"] !== "rbac-defaults") return false;
  if (splitApiVersion(apiVersion).group !== "rbac.authorization.k8s.io" || !NAMESPACES.includes(namespace))
    return false;
  const isDefaultSubject = (subject: unknown) => {
    const { kind, name: own, namespace: home } = fieldsOf(subject);
    if (kind === "ServiceAccount") return home === "kube-system" && name.startsWith("system:");
    const who = textOf(own) ?? "";
    return who.startsWith("system:") && (!EVERYONE.test(who) || FOR_EVERYONE.test(name));
  };
  return (name.startsWith("system:") || USER_FACING.includes(name)) && listOf(subjects).every(isDefaultSubject);
}
