import type { Where } from "../config/where.ts";
import { selects } from "../kube/selectors.ts";
import { matchesGlob } from "../support/glob.ts";

/** Every tenant has service accounts, and has its workloads' Pods written by those of kube-system. */
const SHARED_GROUPS = ["system:authenticated", "system:serviceaccounts", "system:serviceaccounts:kube-system"];
const POD_WRITERS = ["replicaset", "statefulset", "daemon-set", "job", "replication"].map(
  (name) => `system:serviceaccount:kube-system:${name}-controller`,
);

/** Those that Kubernetes binds to every user, or to those controllers. */
const SHARED_ROLES =
  /^system:(basic-user|discovery|public-info-viewer|service-account-issuer-discovery|controller:.*)$/;

const SOME_NAMESPACE = "some-tenant";

/** Whether a tenant that the `where` does not name can make a write that matches it. */
export function isOpenToTenants({ namespaces, namespaceLabels, users, groups, roles, clusterRoles }: Where): boolean {
  return (
    !roles &&
    (clusterRoles?.some((role) => SHARED_ROLES.test(role)) ?? true) &&
    (namespaces?.some((glob) => /^[-*]+$/.test(glob)) ?? true) &&
    selects(namespaceLabels, { "kubernetes.io/metadata.name": SOME_NAMESPACE }) &&
    (users?.some(isSharedUser) ?? true) &&
    (groups?.some((group) => SHARED_GROUPS.includes(group)) ?? true)
  );
}

/** A tenant names its own service accounts, so it can take the name that the glob asks for. */
function isSharedUser(glob: string): boolean {
  const account = /:([-a-z0-9.*]+)$/.exec(glob)?.[1]?.replaceAll("*", "a") ?? "default";
  return [`system:serviceaccount:${SOME_NAMESPACE}:${account}`, ...POD_WRITERS].some((user) => matchesGlob(glob, user));
}
