import type { k8s, RuleContext, Violation } from "../../../../api.ts";
import { allOf, anyOf, every, literal, valueAt } from "../../shared/cel.ts";
import { isBroad, TENANT_ROLES } from "./broad-roles.ts";
import { isKubeadmBinding, type Binding } from "./kubeadm.ts";

const ANONYMOUS = new Map([
  ["User", "system:anonymous"],
  ["Group", "system:unauthenticated"],
]);

/** Any Pod can sign in as its service account, so the second is nearly as wide as the first. */
const EVERYONE = ["system:authenticated", "system:serviceaccounts"];

/** Kubernetes itself binds these to one of those groups. They tell nothing about any namespace. */
const PUBLIC_ROLES = [
  "system:basic-user",
  "system:discovery",
  "system:public-info-viewer",
  "system:service-account-issuer-discovery",
  "system:cluster-trust-bundle-discovery",
];

export async function checkBinding(binding: Binding, { namespace, state }: RuleContext<unknown, unknown>) {
  if (isKubeadmBinding(binding, namespace)) return [];
  const clusterRole = binding.roleRef?.kind === "ClusterRole" ? binding.roleRef.name : "";
  return violationsOf(binding.subjects ?? [], clusterRole, clusterRole !== "" && (await isBroad(clusterRole, state)));
}

function* violationsOf(subjects: k8s.RbacV1Subject[], clusterRole: string, isTooBroad: boolean): Generator<Violation> {
  if (isTooBroad) {
    yield {
      code: "cluster-admin",
      field: "roleRef.name",
      value: clusterRole,
      scopes: subjects.map(({ kind, namespace = "", name }) => `${kind}:${namespace}:${name}`),
      message: "This role reaches every resource, or lets its holder gain any right.",
      remedy: "Bind a narrower role, such as admin, edit or view.",
    };
  }
  for (const [index, { kind, name }] of subjects.entries()) {
    if (name === ANONYMOUS.get(kind) && name !== undefined) {
      yield {
        code: "anonymous",
        field: `subjects[${index}].name`,
        value: name,
        message: "This grants the role to anyone who can reach the API server.",
        remedy: "Name a user, group or service account that signs in.",
      };
    } else if (kind === "Group" && EVERYONE.includes(name) && !PUBLIC_ROLES.includes(clusterRole)) {
      yield {
        code: "everyone",
        field: `subjects[${index}].name`,
        value: name,
        message: "This grants the role to every Pod in the cluster.",
        remedy: "Name the users, groups or service accounts that need it.",
      };
    }
  }
}

/** A Role reaches only its own namespace. Any other ClusterRole has to be looked up. */
export const BINDING_IS_PLAIN = allOf(
  anyOf(
    `${valueAt("object.roleRef.kind", '""')} == "Role"`,
    `${valueAt("object.roleRef.name", '""')} in ${literal(TENANT_ROLES)}`,
  ),
  every("object.subjects", "v", `!(${valueAt("v.name", '""')} in ${literal([...ANONYMOUS.values(), ...EVERYONE])})`),
);
