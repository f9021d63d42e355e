// Match, autogen, context, loops, exceptions and podSecurity, here and in Kyverno's CLI.
import { join } from "node:path";
import { expect, test } from "vitest";
import { applyWithKyverno, numbered } from "../../../../test/policies/kyverno-cli.ts";
import { folderOf } from "../../../../test/scratch.ts";
import { AUTOGEN_ANNOTATION } from "../kinds.ts";
import { readDocuments } from "../suites/documents.ts";
import { messageOf } from "../suites/expectations.ts";
import { outcomesOf } from "../suites/outcomes.ts";
import { testSchema } from "../suites/schemas.ts";
import { loadSuite } from "../suites/suite.ts";
import { classic, deny, equals, exceptionFor, on, say } from "../testing/classic.ts";
import { configMap, CRON_JOB, DEPLOYMENT, namespace, POD, yaml } from "../testing/objects.ts";
import { KYVERNO } from "./testing/oracle.ts";

const podWith = (name, spec, container = {}) => ({
  ...POD,
  metadata: { name, namespace: "dev", annotations: { "acme.io/owner": "ann" } },
  spec: { containers: [{ name: "app", image: "ghcr.io/acme/app:1", ...container }], ...spec },
});

const HARDENED = {
  allowPrivilegeEscalation: false,
  runAsNonRoot: true,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};
const hardened = (name, spec, context = {}, container = {}) =>
  podWith(name, spec, { securityContext: { ...HARDENED, ...context }, ...container });

const OBJECTS = numbered([
  POD,
  { ...DEPLOYMENT, metadata: { ...DEPLOYMENT.metadata, labels: { app: "front" } } },
  CRON_JOB,
  configMap("settings"),
  namespace("shop", { tier: "gold" }),
  { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata: { name: "reader" } },
  hardened("hardened", {}),
  hardened("host-network", { hostNetwork: true }, {}, { ports: [{ containerPort: 80 }] }),
  hardened("host-port", {}, {}, { ports: [{ containerPort: 80, hostPort: 80 }] }),
  hardened("host-path", { volumes: [{ name: "a", hostPath: { path: "/var" } }] }),
  hardened("nfs", { volumes: [{ name: "a", nfs: { server: "a", path: "/" } }] }),
  hardened("sysctl", { securityContext: { sysctls: [{ name: "net.ipv4.tcp_keepalive_time", value: "1" }] } }),
  hardened("net-admin", {}, { capabilities: { drop: ["ALL"], add: ["NET_ADMIN"] } }),
  hardened("no-seccomp", {}, { seccompProfile: undefined }),
  hardened("root", {}, { runAsUser: 0 }),
  hardened("probe", {}, {}, { livenessProbe: { tcpSocket: { host: "a", port: 1 } } }),
]);

const USER = {
  apiVersion: "cli.kyverno.io/v1alpha1",
  kind: "UserInfo",
  roles: ["shop:editor"],
  clusterRoles: ["view"],
  userInfo: { username: "system:serviceaccount:ci:deployer", groups: ["team:blue"] },
};
const VALUES = {
  apiVersion: "cli.kyverno.io/v1alpha1",
  kind: "Values",
  namespaceSelector: [{ name: "shop", labels: { tier: "gold" } }],
};

const by = (users) => ({ any: [{ resources: { kinds: ["Pod"] }, ...users }] });
const SOME = ["ConfigMap", "Namespace", "ClusterRole"];

const MATCHES = [
  ...["v1/Pod", "apps/*/Deployment", "apps/v2/Deployment", "*/Pod", "C*", "Pod/exec", "Pod/*"].map((kind) => on(kind)),
  on(["Pod", "ConfigMap"]),
  on("Pod", { names: ["w?b", "host-*"] }),
  on("Pod", { annotations: { "acme.io/*": "a*" } }),
  on("Pod", { selector: { matchLabels: { "*": "w*" } } }),
  on("Pod", { selector: { matchExpressions: [{ key: "app", operator: "NotIn", values: ["web"] }] } }),
  on("Pod", { operations: ["UPDATE"] }),
  on(SOME, { namespaces: ["sh*"] }),
  on(SOME, { namespaceSelector: { matchLabels: { tier: "gold" } } }),
  on(SOME, { namespaceSelector: { matchExpressions: [{ key: "tier", operator: "DoesNotExist" }] } }),
  { all: [{ resources: { kinds: ["Pod"] } }, { resources: { kinds: ["Pod"], namespaces: ["dev"] } }] },
  { resources: { kinds: ["Pod"], namespaces: ["shop"] } },
  by({ roles: ["shop:editor"] }),
  by({ clusterRoles: ["admin"] }),
  by({ subjects: [{ kind: "Group", name: "team:*" }] }),
  by({ subjects: [{ kind: "ServiceAccount", namespace: "ci", name: "deployer" }], clusterRoles: ["admin"] }),
];

const containers = "request.object.spec.containers";
const variable = (name, written) => ({ name, variable: written });
const each = (list, check) => ({ validate: { message: "No.", foreach: [{ list, ...check }] } });

const RULES = [
  ...MATCHES.flatMap((match) => [
    { match, ...deny() },
    { match: on(["Pod", "Deployment", ...SOME]), exclude: match, ...deny() },
  ]),
  { exclude: { any: [{ resources: { namespaces: ["dev"] } }] }, ...deny() },
  { exclude: on("Deployment"), ...deny() },
  say("{{ request.object.kind }} by {{ serviceAccountName }} of {{ serviceAccountNamespace }}, {{ request.roles }}"),
  say("{{ images.containers.app }}."),
  say(`{{ request."object".metadata.labels.app || 'none' }} and {{ request.object.metadata.labels.app || 'none' }}`),
  { preconditions: equals("{{ request.namespace }}", "shop"), ...deny() },
  { context: [variable("a", { jmesPath: "request.object.none", default: "x" })], ...say("{{ a }}.") },
  { context: [variable("a", { jmesPath: "request.object.none" })], ...deny(equals("{{ a }}", 1)) },
  { context: [variable("a", { jmesPath: "request.object.none" })], ...deny() },
  { context: [variable("a", { value: { b: null }, jmesPath: "b", default: 1 })], ...deny(equals("{{ a }}", 1)) },
  { context: [variable("a", { jmesPath: "b", default: "early" }), variable("b", { value: 1 })], ...say("{{ a }}.") },
  { context: [variable("a", { value: 1 }), variable("a", { jmesPath: "add(a, a)" })], ...say("{{ a }}.") },
  { validate: { message: "Tag it", pattern: { spec: { containers: [{ image: "*:*" }] } } } },
  { validate: { anyPattern: [{ spec: { hostNetwork: true } }, { spec: { volumes: [{ name: "a" }] } }] } },
  each(containers, { pattern: { name: "app" } }),
  {
    match: on("Pod", { names: ["*"] }),
    ...each(containers, { elementScope: false, pattern: { spec: { hostNetwork: true } } }),
  },
  each("request.object.spec.volumes", { deny: {} }),
  each(containers, { preconditions: equals("{{ elementIndex }}", 1), deny: {} }),
  each(containers, { deny: { conditions: equals("{{ element.args[0] }}", "z") } }),
  each(containers, { deny: { conditions: equals("{{ length(element.ports) }}", 9) } }),
  each(containers, { foreach: [{ list: "element.ports", deny: {} }] }),
  { validate: { message: "No.", cel: { expressions: [{ expression: "size(object.spec.containers) == 1" }] } } },
];

const CAPABILITY = { controlName: "Capabilities", images: ["ghcr.io/*"] };
const ADDED = "spec.containers[*].securityContext.capabilities.add";
const SECCOMP = "spec.containers[*].securityContext.seccompProfile.type";

/** Their messages are our own. */
const REWORDED = [
  ...[
    { level: "baseline" },
    { level: "baseline", version: "v1.26" },
    { level: "restricted" },
    ...[
      [{ controlName: "Host Namespaces" }],
      [{ controlName: "Host Ports", images: ["ghcr.io/*"] }],
      [{ controlName: "Host Ports", images: ["nginx"] }],
      [{ controlName: "HostPath Volumes" }],
      [{ controlName: "HostPath Volumes" }, { controlName: "Volume Types" }],
      [{ controlName: "Volume Types", restrictedField: "spec.volumes[*].nfs", values: ["*"] }],
      [CAPABILITY],
      [{ ...CAPABILITY, restrictedField: ADDED, values: ["NET_*"] }],
      [{ ...CAPABILITY, restrictedField: ADDED, values: ["SYS_TIME"] }],
      [{ controlName: "Seccomp" }],
      [{ controlName: "Seccomp", images: ["*"], restrictedField: SECCOMP, values: [""] }],
      [{ controlName: "Running as Non-root user", images: ["*"] }],
    ].map((exclude) => ({ level: "restricted", exclude })),
  ].map((podSecurity) => ({ validate: { podSecurity: { version: "latest", ...podSecurity } } })),
  { validate: { cel: { expressions: [{ expression: "object.spec.hostNetwork == true" }] } } },
];

const restricted = { validate: { podSecurity: { level: "restricted", version: "latest" } } };
const generatingIn = (place, index) => ({
  match: on("Pod", { namespaces: [place] }),
  generate: { apiVersion: "v1", kind: "Secret", name: `made-${index}`, namespace: "shop", data: { type: "Opaque" } },
});
const asAudit = { background: false, validationFailureAction: "Audit" };
const POLICIES = [
  ...RULES.map((rule, index) => classic(`same-${index}`, rule, asAudit)),
  ...REWORDED.map((rule, index) => classic(`reworded-${index}`, rule, asAudit)),
  classic("same-one", [{ match: on("Pod", { namespaces: ["shop"] }), ...deny() }, deny()], { applyRules: "One" }),
  classic("generated-one", ["shop", "*", "*"].map(generatingIn), { applyRules: "One" }),
  classic("same-jobs", deny(), { annotations: { [AUTOGEN_ANNOTATION]: "CronJob,Job" } }),
  ...["pods", "all", "when"].map((name) => classic(`same-${name}`, deny())),
  classic("reworded-controls", restricted),
];
const EXCEPTIONS = [
  exceptionFor("same-pods", ["rule-0"]),
  exceptionFor("same-all", ["*rule-0"], { match: on(["Pod", "Deployment"], { namespaces: ["shop"] }) }),
  exceptionFor("same-when", ["*"], { conditions: equals("{{ request.object.metadata.labels.app || '' }}", "front") }),
  exceptionFor("reworded-controls", ["*"], { podSecurity: [CAPABILITY] }),
];

const lineOf = (object, policy, rule, result, message) => {
  const shown = result === "fail" && policy.startsWith("same") ? message : "";
  return `${policy}/${rule} on ${object.kind} ${object.metadata.name}: ${result} ${shown}`;
};

test.skipIf(!KYVERNO)("each rule gives each object Kyverno's result and message", { timeout: 120_000 }, async () => {
  const flags = { "--userinfo": yaml(USER), "--values-file": yaml(VALUES), "--exception": yaml(...EXCEPTIONS) };
  const answers = await applyWithKyverno(KYVERNO, POLICIES, OBJECTS, flags);
  const theirs = answers.flatMap(({ results }, index) =>
    results.map(({ policy, rule, result, message }) => lineOf(OBJECTS[index], policy, rule, result, message)),
  );

  const folder = folderOf({
    "policies.yaml": yaml(...POLICIES, ...EXCEPTIONS),
    "objects.yaml": yaml(...OBJECTS),
    "user.yaml": yaml(USER),
    "test.yaml": yaml({
      policies: ["policies.yaml"],
      resources: ["objects.yaml"],
      userinfo: "user.yaml",
      values: VALUES,
    }),
  });
  const [suite] = await readDocuments(join(folder, "test.yaml"), testSchema);
  const ours = (await outcomesOf(await loadSuite(suite))).flatMap(({ resource, judgements }) =>
    judgements
      .filter(({ judgement }) => judgement.result !== "unmatched")
      .map(({ policy, rule, judgement }) =>
        lineOf(resource, policy.name, rule.name, judgement.result, messageOf(judgement)),
      ),
  );

  expect(theirs.length).toBeGreaterThan(800);
  expect({
    onlyOurs: ours.filter((line) => !theirs.includes(line)),
    onlyTheirs: theirs.filter((line) => !ours.includes(line)),
  }).toEqual({ onlyOurs: [], onlyTheirs: [] });
});
