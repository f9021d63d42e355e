import type { RuleContext, Violation } from "../../../../api.ts";
import { allOf, every, literal, valueAt } from "../../shared/cel.ts";
import { isBroad, isBroadRole, TENANT_ROLES } from "./broad-roles.ts";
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
  const { kind, name = "" } = binding.roleRef ?? {};
  const isRole = kind === "Role" && namespace !== "";
  const isTooBroad = name !== "" && (await (isRole ? isBroadRole(name, namespace, state) : isBroad(name, state)));
  return violationsOf(binding, isTooBroad);
}

function* violationsOf(binding: Binding, isTooBroad: boolean): Generator<Violation> {
  const { roleRef } = binding;
  const subjects = binding.subjects ?? [];
  const isPublic = roleRef?.kind === "ClusterRole" && PUBLIC_ROLES.includes(roleRef.name);
  if (isTooBroad) {
    yield {
      code: "cluster-admin",
      field: "roleRef.name",
      value: roleRef?.name,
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
    } else if (kind === "Group" && EVERYONE.includes(name) && !isPublic) {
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

/** Any other role has to be looked up. */
export const BINDING_IS_PLAIN = allOf(
  `${valueAt("object.roleRef.kind", '""')} == "ClusterRole"`,
  `${valueAt("object.roleRef.name", '""')} in ${literal(TENANT_ROLES)}`,
  every("object.subjects", "v", `!(${valueAt("v.name", '""')} in ${literal([...ANONYMOUS.values(), ...EVERYONE])})`),
);
