import { describe, expect, test } from "vitest";
import { HARDENED, pod, workload, type Fields } from "../../../../test/library/objects.ts";
import { amountOf, testRule, type Rule } from "../../../index.ts";
import { findings } from "../testing/findings.ts";
import { defaultResources } from "./default-resources.ts";
import { defaultSecurityContext } from "./default-security-context.ts";
import { podSecurity } from "./pod-security.ts";
import { requiredLabels } from "./required-labels.ts";
import { requiredProbes } from "./required-probes.ts";
import { requiredResources } from "./required-resources.ts";

async function mutated(rule: Rule, field: string, object: Fields, options?: Fields) {
  const result = await testRule(rule, { object, options });
  return (result.object["spec"] as { containers: Fields[] }).containers[0]?.[field];
}

describe("required-labels", () => {
  const options = { labels: ["team", "constructor"] };

  test.for([
    [{ team: "shop", constructor: "ada" }, []],
    [{ team: "", constructor: "ada" }, ["team"]],
    [{ team: "shop" }, ["constructor"]],
    [undefined, ["team", "constructor"]],
  ] as [Fields | undefined, string[]][])("%j lacks %j", async ([labels, missing]) => {
    const found = await findings(requiredLabels, pod({}, {}, { labels }), { options });
    expect(found).toEqual(missing.map((key) => `missing metadata.labels[${key}]`));
  });

  test("a workload is judged by its template", async () => {
    const cronJob = workload("CronJob", pod({}, {}, { labels: undefined }));
    expect(await findings(requiredLabels, cronJob, { options: { labels: ["team"] } })).toEqual([
      "missing spec.jobTemplate.spec.template.metadata.labels[team]",
    ]);
  });

  test("a key with a value is no key", async () => {
    await expect(findings(requiredLabels, pod(), { options: { labels: ["team=shop"] } })).rejects.toThrow(
      "label's key",
    );
  });
});

test.for([
  ["100m", 0.1],
  ["1.5Gi", 1.5 * 2 ** 30],
  ["2k", 2000],
  ["5u", 5e-6],
  ["1E", 1e18],
  ["1E3", 1000],
  [0.5, 0.5],
  ["1GB", NaN],
  ["", NaN],
] as const)("the quantity %j is %d", ([quantity, amount]) => {
  expect(amountOf(quantity)).toBe(amount);
});

describe("required-resources", () => {
  const ALL = ["requests.cpu", "requests.memory", "limits.memory"];

  test.for([
    ["nothing", undefined, undefined, ALL],
    ["empty fields", { requests: {}, limits: null }, {}, ALL],
    ["requests alone", { requests: { cpu: 1, memory: "1Gi" } }, undefined, ["limits.memory"]],
    ["limits alone, which become requests", { limits: { cpu: 0.5, memory: "1Gi" } }, undefined, []],
    ["zeros", { requests: { cpu: 0 }, limits: { cpu: "1", memory: "0Mi" } }, undefined, ALL],
    ["the Pod's own", undefined, { requests: { cpu: "1" }, limits: { memory: "1Gi" } }, []],
    ["some of each", { requests: { cpu: "1" } }, { requests: { memory: "1Gi" } }, ["limits.memory"]],
  ] as const)("with %s", async ([, resources, shared, missing]) => {
    expect(await findings(requiredResources, pod({ resources }, { resources: shared }))).toEqual(
      missing.map((path) => `${path.split(".")[0]} spec.containers[0].resources.${path}`),
    );
  });

  test("init containers need them, and ephemeral ones may not have them", async () => {
    const bare = [{ name: "other", image: "other" }];
    expect(await findings(requiredResources, pod({}, { initContainers: bare }))).toHaveLength(3);
    expect(await findings(requiredResources, pod({}, { ephemeralContainers: bare }))).toEqual([]);
  });
});

describe("required-probes", () => {
  const unprobed = pod({ readinessProbe: undefined, livenessProbe: { tcpSocket: { port: 80 } } });

  test.for(["Deployment", "StatefulSet", "DaemonSet"] as const)("a %s needs one", async (kind) => {
    expect(await findings(requiredProbes, workload(kind, pod()))).toEqual([]);
    expect(await findings(requiredProbes, workload(kind, unprobed))).toEqual([
      "readiness spec.template.spec.containers[0].readinessProbe",
    ]);
  });

  test("one container's is enough", async () => {
    const containers = [{ name: "logs" }, { name: "app", readinessProbe: { tcpSocket: { port: 80 } } }];
    expect(await findings(requiredProbes, workload("Deployment", pod({}, { containers })))).toEqual([]);
  });

  test("a Job is not asked", async () => {
    await expect(findings(requiredProbes, workload("Job", unprobed))).rejects.toThrow("does not match");
  });
});

describe("default-resources", () => {
  test.for([
    [undefined, { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "512Mi" } }],
    [{ requests: { memory: "2G" } }, { requests: { cpu: "100m", memory: "2G" }, limits: { memory: "2G" } }],
    [{ limits: { cpu: "10m", memory: "8Mi" } }, { limits: { cpu: "10m", memory: "8Mi" } }],
    [
      { requests: { cpu: "0" }, limits: null },
      { requests: { cpu: "0", memory: "128Mi" }, limits: { memory: "512Mi" } },
    ],
  ] as const)("turns %j into %j", async ([resources, expected]) => {
    expect(await mutated(defaultResources, "resources", pod({ resources }))).toEqual(expected);
  });

  test("leaves a Pod that has resources of its own", async () => {
    const object = pod({ resources: undefined }, { resources: { limits: { memory: "64Mi" } } });
    expect(await mutated(defaultResources, "resources", object)).toBeUndefined();
  });

  test("takes its amounts from the Config", async () => {
    const options = { requests: { cpu: 0.25 }, limits: {} };
    const object = pod({ resources: undefined });
    expect(await mutated(defaultResources, "resources", object, options)).toEqual({ requests: { cpu: "0.25" } });
    await expect(testRule(defaultResources, { object, options: { limits: { memory: "1GB" } } })).rejects.toThrow(
      "expected a quantity",
    );
  });
});

describe("default-security-context", () => {
  const seccompProfile = { type: "RuntimeDefault" };
  const FULL = { ...HARDENED, runAsNonRoot: true, seccompProfile };
  const bare = (securityContext?: Fields, spec?: Fields, metadata?: Fields) =>
    pod({ securityContext }, { securityContext: undefined, ...spec }, metadata);
  const annotations = { "container.seccomp.security.alpha.kubernetes.io/app": "unconfined" };

  test.for([
    ["nothing", bare(), FULL],
    ["what the Pod says", pod({ securityContext: undefined }), HARDENED],
    ["root as the user", bare({}, { securityContext: { runAsUser: 0 } }), { ...HARDENED, seccompProfile }],
    ["a choice to escalate", bare({ allowPrivilegeEscalation: true }), { ...FULL, allowPrivilegeEscalation: true }],
    ["privileged", bare({ privileged: true }), { privileged: true }],
    ["Windows", bare({}, { os: { name: "windows" } }), { runAsNonRoot: true }],
    ["a seccomp annotation", bare({}, {}, { annotations }), { ...HARDENED, runAsNonRoot: true }],
    [
      "CAP_SYS_ADMIN",
      bare({ capabilities: { add: ["CAP_SYS_ADMIN"] } }),
      { runAsNonRoot: true, seccompProfile, capabilities: { add: ["CAP_SYS_ADMIN"], drop: ["ALL"] } },
    ],
  ] as const)("given %s", async ([, object, expected]) => {
    expect(await mutated(defaultSecurityContext, "securityContext", object)).toEqual(expected);
  });

  test("makes a bare Pod restricted", async () => {
    const { object } = await testRule(defaultSecurityContext, { object: bare() });
    expect(await findings(podSecurity, object, { options: { level: "restricted" } })).toEqual([]);
  });
});
