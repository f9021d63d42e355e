import { expect, test } from "vitest";
import { rolesOf } from "./roles.ts";

const binding = (namespace, role, ...subjects) => ({
  metadata: { namespace },
  roleRef: { kind: "ClusterRole", name: role },
  subjects,
});

const BINDINGS = [
  binding(undefined, "by-name", { kind: "User", name: "ada" }),
  binding(undefined, "by-group", { kind: "Group", name: "sre" }),
  binding("shop", "own-account", { kind: "ServiceAccount", name: "ci" }),
  binding("shop", "other-account", { kind: "ServiceAccount", name: "ci", namespace: "tools" }),
  { metadata: {}, roleRef: { kind: "ClusterRole", name: "nobody" } },
];

test.each([
  [{ username: "ada", groups: ["sre"] }, ["by-name", "by-group"]],
  [{ username: "sre", groups: ["ada"] }, []],
  [{ username: "system:serviceaccount:shop:ci" }, ["own-account"]],
  [{ username: "system:serviceaccount:tools:ci" }, ["other-account"]],
  [{}, []],
])("%j has the roles %j", (user, names) => {
  expect(rolesOf(user, BINDINGS).map(({ name }) => name)).toEqual(names);
});
