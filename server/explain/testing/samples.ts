// Seeded Configs and writes, over rules of each source: the library, modules and policies.
import { parseConfig } from "../../../test/config.ts";
import { generate, type Pick } from "../../../test/library/generate.ts";
import { compliantContainer, HARDENED, object, pod, workload } from "../../../test/library/objects.ts";
import { matching, validating } from "../../../test/policies/cluster.ts";
import { containers, definePodRule, defineRule, kinds, z, type RawObject, type Rule } from "../../api.ts";
import { podSecurity } from "../../features/library/rules/pod-security.ts";
import { compilePolicy } from "../../features/policies/compile.ts";
import { activateAsRegistered } from "../../features/policies/offline/as-registered.ts";
import { worldAmong } from "../../features/policies/offline/world.ts";
import type { PolicyRule } from "../../features/policies/policy.ts";
import { knownRulesAmong } from "../../ruleset/known-rule.ts";
import { activateAll, ruleSetOf, withRules } from "../../ruleset/rule-set.ts";
import { LIBRARY, MODULE } from "../../ruleset/traits.ts";

export const NAMESPACES = { "team-a": "prod", "team-b": "dev", "web-a": "prod", "ci-1": "dev" };

export const CLUSTER: RawObject[] = [
  ...Object.entries(NAMESPACES).map(([name, env]) =>
    object("v1", "Namespace", { metadata: { name, labels: { env } } }),
  ),
  object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", {
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "User", name: "ada" }],
  }),
];

/** The options that each rule was called with, since this was last cleared. */
export const calls = new Map<string, unknown>();

/** A mutator's trial on a workload's template is no part of that write's rules. */
function recorded(rule: Rule): Rule {
  const act = "validate" in rule ? "validate" : "mutate";
  const own = (rule as unknown as Record<string, (...given: unknown[]) => unknown>)[act];
  const wrapper = (given: unknown, context: { options: unknown; dryRun: boolean }) => {
    if (!context.dryRun) calls.set(rule.name, context.options);
    return own?.(given, context);
  };
  return { ...rule, [act]: wrapper } as Rule;
}

const flag = (code: string, field: string) => ({ code, field, message: "No.", remedy: "Undo it." });
const probe = { object: object("v1", "ConfigMap") };

const MODULES = [
  defineRule({
    name: "small",
    match: [kinds.ConfigMap],
    options: z.strictObject({ most: z.number().default(1), note: z.string().default("") }),
    validate: ({ data = {} }, { options }) => (Object.keys(data).length > options.most ? [flag("size", "data")] : []),
    skipIf: ({ options }) => `size(object.?data.orValue({})) <= ${options.most}`,
    probe,
  }),
  defineRule({ name: "no-skip", optIn: true, match: [kinds.ConfigMap], validate: () => [], probe }),
  defineRule({
    name: "conditional",
    optIn: true,
    match: [
      {
        resource: kinds.ConfigMap,
        matchConditions: [{ name: "a", expression: "has(object.data) && has(object.data.a)" }],
      },
    ],
    validate: () => [flag("a", "data.a")],
    probe,
  }),
  definePodRule({
    name: "pull",
    optIn: true,
    mutate: (given) => containers(given).forEach(({ container }) => (container.imagePullPolicy = "Always")),
    skipIf: 'object.spec.containers.all(c, c.?imagePullPolicy.orValue("") == "Always")',
    probe: { object: pod() },
  }),
].map(recorded);

const SERVED = [kinds.ConfigMap, kinds.Namespace, kinds.Pod, kinds.Service] as never[];

export const POLICY = "no-ptrace:ValidatingPolicy";

const compiled = compilePolicy(
  validating(
    "no-ptrace",
    '!object.spec.containers.exists(c, "SYS_PTRACE" in c.?securityContext.?capabilities.?add.orValue([]))',
    {
      matchConstraints: { ...matching(["pods"]), namespaceSelector: { matchLabels: { env: "prod" } } },
      autogen: { podControllers: { controllers: [] } },
    },
  ),
  { served: SERVED },
);

function recordedJudge(rule: PolicyRule): PolicyRule {
  const judge: PolicyRule["judge"] = async (request, world) => {
    const judgement = await rule.judge(request, world);
    if (judgement.result !== "unmatched") calls.set(POLICY, {});
    return judgement;
  };
  return { ...rule, judge };
}

export function load(written: object, hasPolicy: boolean) {
  const config = parseConfig(written);
  const parts = [activateAll([recorded(podSecurity)], config, LIBRARY), activateAll(MODULES, config, MODULE)];
  const base = ruleSetOf(parts, config, []);
  const policy = { ...compiled, rules: hasPolicy ? compiled.rules.map(recordedJudge) : [] };
  const activated = (settings: typeof config) =>
    activateAsRegistered(policy, settings, { lookups: SERVED, worldOf: ({ state }) => worldAmong([state], SERVED) });
  const known = [...base.known, ...knownRulesAmong(activated({ ...config, rules: {}, overrides: [] }))];
  return { config, ruleSet: { ...withRules(base, activated(config), config), known } };
}

const MODES = ["enforce", "enforce", "warn", "audit", "off"];

function someWhere(pick: Pick) {
  const namespaces = pick([undefined, undefined, ["team-a"], ["team-*"], ["*-a"], ["team-b", "web-a"], ["ci-*"]]);
  const other = pick<object>([
    ...Array<object>(7).fill({}),
    { namespaceLabels: { matchLabels: { env: pick(["prod", "dev"]) } } },
    { namespaceLabels: { matchExpressions: [{ key: "env", operator: "NotIn", values: ["dev"] }] } },
    { names: ["w*"] },
    { kinds: [pick(["Pod", "Deployment", "ConfigMap"])] },
    { labels: { matchLabels: { tier: "front" } } },
    { groups: ["sre"] },
    { clusterRoles: ["cluster-admin"] },
  ]);
  return { namespaces, ...other };
}

function someOverride(pick: Pick) {
  const [where, mode] = [someWhere(pick), pick(MODES)];
  const anyRule = pick(["*", "pod-security", "pod-security", "small", "small", "no-skip", "pull", "no-ptrace:*"]);
  const maybe = pick([undefined, undefined, mode]);
  return pick<object>([
    { rules: [anyRule], where, mode },
    { rules: [anyRule], where, mode },
    { rules: [anyRule], where, mode: maybe, onError: pick([undefined, "admit"]) },
    { rules: ["small"], where, mode: maybe, options: pick([{}, { most: 0 }, { most: 2 }, { note: "a" }]) },
    { rules: ["pod-security"], where, mode: maybe, options: pick([{ level: "restricted" }, { version: "v1.20" }]) },
    { rules: [pick(["pod-security/host-ports", "pod-security/capabilities", "small/size"])], where, mode },
    { rules: [pick(["pod-security", "no-ptrace:*"])], where: { ...where, containers: [pick(["app", "side*"])] }, mode },
  ]);
}

function someWrite(pick: Pick) {
  const metadata = {
    name: pick(["web", "db"]),
    namespace: pick(Object.keys(NAMESPACES)),
    labels: pick([{}, { tier: "front" }]),
  };
  const container = (name: string) => ({
    ...compliantContainer(name),
    imagePullPolicy: pick(["Always", "Always", "Always", "Never"]),
    ...pick<object>([
      ...Array<object>(3).fill({}),
      { securityContext: {} },
      { securityContext: { ...HARDENED, capabilities: { drop: ["ALL"], add: ["SYS_PTRACE"] } } },
      { ports: [{ containerPort: 80, hostPort: name.length }] },
    ]),
  });
  const made = pod({}, { containers: [container("app"), container("sidecar")] });
  const map = object("v1", "ConfigMap", { data: pick([{}, { a: "" }, { b: "" }, { b: "", c: "" }]) });
  const written = pick([made, made, workload("Deployment", made), map, map]);
  const user = { username: pick(["ada", "bob"]), groups: pick([[], ["sre"]]) };
  return { written: JSON.parse(JSON.stringify({ ...written, metadata })) as RawObject, user };
}

export const samples = (count: number, seed: number, writes: number) =>
  generate(count, seed, (pick) => {
    const named = ["pod-security", "small", pick(["no-skip", "conditional", "small"]), pick(["pull", "small"])];
    const config = {
      exemptNamespaces: pick([[], [], ["ci-*"], ["ci-1"]]),
      rules: Object.fromEntries(named.map((name) => [name, { mode: pick(["enforce", ...MODES]) }])),
      overrides: Array.from({ length: pick([0, 2, 4, 6, 8]) }, () => someOverride(pick)),
    };
    const hasPolicy = pick([true, false]);
    return {
      config: JSON.parse(JSON.stringify(config)) as typeof config,
      hasPolicy,
      writes: Array.from({ length: writes }, () => someWrite(pick)),
    };
  });
