import { describe, expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { compliantContainer, object, pod, workload } from "../../test/library/objects.ts";
import { podSecurity } from "../features/library/rules/pod-security.ts";
import { containers, definePodRule, testRule } from "../index.ts";
import { admit } from "../offline/admit.ts";
import { stateOf } from "../rules/state.ts";
import { buildRuleSet } from "../ruleset/rule-set.ts";

const adding = (name, add, image = `example.com/${name}:1`) => ({
  ...compliantContainer(name),
  image,
  securityContext: { capabilities: { add } },
});
const podOf = (...all) => pod({}, { containers: all }, { namespace: "shop" });
const exception = (where, rule = "pod-security/capabilities", name = "mesh") =>
  object("gatehouse.dev/v1alpha1", "RuleException", {
    metadata: { name },
    spec: { rules: [rule], where, reason: "A test" },
  });
const valuesOf = (violations) => violations.map(({ value }) => value);

const MESH = podOf(adding("app", ["SYS_ADMIN"]), adding("proxy", ["NET_ADMIN"], "istio/proxyv2:1.24"));

describe.for([
  { containers: ["prox*"] },
  { images: ["docker.io/istio/proxyv2"] },
  { images: ["istio/*"], containers: ["proxy"] },
])("an exception for %j", (where) => {
  test.for([MESH, workload("Deployment", MESH), workload("CronJob", MESH)])(
    "excuses the sidecar's NET_ADMIN in a $kind, and still refuses SYS_ADMIN in the app beside it",
    async (written) => {
      const { allowed, violations, excused } = await testRule(podSecurity, {
        object: written,
        state: [exception(where)],
      });
      expect([allowed, valuesOf(violations), valuesOf(excused)]).toEqual([false, ["SYS_ADMIN"], ["NET_ADMIN"]]);
    },
  );

  test("excuses nothing that is the whole Pod's", async () => {
    const written = { ...MESH, spec: { containers: MESH.spec.containers.slice(1), hostPID: true } };
    const { violations } = await testRule(podSecurity, { object: written, state: [exception(where, "pod-security")] });
    expect(violations).toMatchObject([{ code: "host-namespaces" }]);
  });
});

test.for([
  ["nginx", "docker.io/library/nginx:1", true],
  ["nginx:1.*", "nginx:1.29@sha256:abc", true],
  ["nginx:1.*", "nginx:2", false],
  ["nginx*", "nginx.evil.example/app", false],
  ["ghcr.io/acme/*", "ghcr.io/acme-evil/app", false],
  ["ghcr.io/acme/app@sha256:abc", "ghcr.io/acme/app:1@sha256:abc", true],
])("images: [%s] covers %s: %s", async ([glob, image, allowed]) => {
  const state = [exception({ images: [glob] })];
  expect(await testRule(podSecurity, { object: podOf(adding("app", ["NET_ADMIN"], image)), state })).toMatchObject({
    allowed,
  });
});

async function judged(rules, written, state, config = {}) {
  const ruleSet = buildRuleSet([], parseConfig(config), { rules });
  return admit(ruleSet, { operation: "CREATE", object: written, user: {} }, stateOf(state));
}

test("a template's container is found in the Pod that the mutators leave", async () => {
  const inject = definePodRule({
    name: "inject",
    mutate({ spec }) {
      if (spec.containers[0].name !== "proxy") spec.containers.unshift(adding("proxy", ["NET_ADMIN"]));
    },
    probe: { object: pod() },
  });
  const written = workload("Deployment", podOf(adding("app", ["SYS_ADMIN"])));
  const config = { rules: { "pod-security": {} } };
  const { violations, excused } = await judged(
    [inject, podSecurity],
    written,
    [exception({ containers: ["proxy"] })],
    config,
  );
  expect([valuesOf(violations), valuesOf(excused)]).toEqual([["SYS_ADMIN"], ["NET_ADMIN"]]);
});

describe("a rule that names no field, as a policy does", () => {
  const finding = (code) => [{ code, field: "", message: "No.", remedy: "" }];
  const vague = definePodRule({
    name: "vague",
    validate(given) {
      const added = containers(given).flatMap(({ container }) => container.securityContext.capabilities.add);
      if (added.includes("NET_ADMIN")) return finding("network");
      return added.length > 0 || given.spec.hostPID ? finding("other") : [];
    },
    probe: { object: pod() },
  });
  const state = [exception({ containers: ["proxy"] }, "vague"), exception({ containers: ["agent"] }, "vague", "agent")];
  const [app, proxy, agent] = [adding("app", []), adding("proxy", ["NET_ADMIN"]), adding("agent", ["NET_ADMIN"])];

  test.for([
    ["only the sidecar breaks it", podOf(app, proxy), 0],
    ["two sidecars do, each with its exception", workload("Deployment", podOf(app, proxy, agent)), 0],
    ["the app does too", podOf(adding("app", ["NET_ADMIN"]), proxy), 1],
    ["the sidecar's finding hides the app's", podOf(adding("app", ["SYS_ADMIN"]), proxy), 1],
    ["it hides the Pod's", pod({}, { containers: [proxy], hostPID: true }), 1],
  ])("where %s", async ([, written, refusals]) => {
    expect((await judged([vague], written, state)).violations).toHaveLength(refusals);
  });
});

test("a code in warn mode cannot hide an enforced one behind thousands of violations", async () => {
  const ports = Array.from({ length: 5001 }, (_, index) => ({ containerPort: 80, hostPort: index + 1 }));
  const written = pod({ ports }, { securityContext: { sysctls: [{ name: "kernel.msgmax" }] } });
  const config = { overrides: [{ rules: ["pod-security/host-ports"], mode: "warn" }] };
  expect(await testRule(podSecurity, { object: written, config })).toMatchObject({ allowed: false });
});

const binding = (kind, namespace, role) =>
  object("rbac.authorization.k8s.io/v1", kind, {
    metadata: { name: role, namespace },
    roleRef: { kind: "ClusterRole", name: role },
    subjects: [{ kind: "Group", name: "sre" }],
  });

test.for([
  [{ clusterRoles: ["break-glass"] }, binding("ClusterRoleBinding", undefined, "break-glass"), true],
  [{ clusterRoles: ["break-glass"] }, binding("RoleBinding", "shop", "break-glass"), false],
  [{ roles: ["platform:system:deployer"] }, binding("RoleBinding", "platform", "system:deployer"), true],
  [{ roles: ["platform:deployer"] }, binding("RoleBinding", "shop", "deployer"), false],
])("an exception for %j goes by the binding (%#)", async ([where, bound, allowed]) => {
  const options = { object: MESH, state: [exception(where), bound] };
  expect(await testRule(podSecurity, { ...options, user: { groups: ["sre"] } })).toMatchObject({ allowed });
  expect(await testRule(podSecurity, { ...options, user: { groups: ["dev"] } })).toMatchObject({ allowed: false });
});
