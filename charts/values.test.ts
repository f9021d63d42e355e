import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { FEATURES } from "../server/cli/features.ts";
import { installationOf } from "../server/config/installation.ts";
import { configSchemaWith } from "../server/config/schema.ts";
import { CHART, HELM, helm } from "../test/helm/helm.ts";
import { find, objectsIn, renderChart, withFile } from "../test/helm/render.ts";

const GUARD = { release: "guard", namespace: "platform" };
const ENABLED = { enabled: true };
const rule = (resource: string, verb: string) => ({ apiGroups: [""], resources: [resource], verbs: [verb] });

const configIn = (objects) => parse(find(objects, "ConfigMap").data["config.yaml"]);
const podsIn = (objects) => objects.flatMap(({ spec }) => spec?.template ?? []);

describe.skipIf(!HELM)("the chart", () => {
  test("gives its objects the names that the processes look for, and no other installation's", async () => {
    const objects = await renderChart({ certManager: ENABLED, networkPolicy: ENABLED }, GUARD);
    const config = configSchemaWith(FEATURES).parse(configIn(objects));
    const names = installationOf(config.installation);

    expect(names).toMatchObject({ name: "guard", namespace: "platform" });
    expect(find(objects, "ValidatingWebhookConfiguration", names.name).metadata.annotations).toEqual({
      "gatehouse.dev/namespace": "platform",
    });
    expect(find(objects, "Service", names.webhook).metadata.namespace).toBe("platform");
    expect(find(objects, "Namespace").metadata.name).toBe(names.probeNamespace);
    expect(find(objects, "Role", names.controller).rules.flatMap(({ resourceNames = [] }) => resourceNames)).toEqual([
      names.controller,
      names.caSecret,
      names.leafSecret,
    ]);
    expect(find(objects, "Certificate", names.webhook).spec).toMatchObject({
      secretName: names.leafSecret,
      dnsNames: [names.serverName],
    });
    expect(config.certificates.issuer).toBe("External");
    expect(JSON.stringify(objects)).not.toMatch(/gatehouse-|"name":"gatehouse"/);
  });

  test("has its alerts read its own pods' metrics, and no other installation's", async () => {
    const objects = await renderChart({ monitoring: ENABLED }, GUARD);
    const [{ relabelings }] = find(objects, "PodMonitor").spec.podMetricsEndpoints;
    expect(relabelings).toContainEqual({ action: "replace", targetLabel: "gatehouse", replacement: "guard" });
    const [{ rules }] = find(objects, "PrometheusRule").spec.groups;
    const selectors = rules.flatMap(({ expr }) => expr.match(/\b(gatehouse_\w+|up)\b(\{[^,}]*)?/g) ?? []);
    expect(selectors.length).toBeGreaterThan(10);
    expect(selectors.filter((selector) => !selector.endsWith('{gatehouse="guard"'))).toEqual([]);
  });

  test("keeps as text a name that YAML would read as something else", async () => {
    const objects = await renderChart({ certManager: ENABLED }, { release: "on", namespace: "123" });
    const names: unknown[] = [];
    JSON.stringify(objects, (key, value) => {
      if (/^(name|namespace|priorityClassName)$/.test(key) && typeof value !== "object") names.push(value);
      return value;
    });
    expect(names).toEqual(expect.arrayContaining(["on", "123"]));
    expect(names.filter((name) => typeof name !== "string")).toEqual([]);
  });

  test("passes on the Config as it is written, though Helm reads `off` as false", async () => {
    const values = `
      modules: { rules.ts: "" }
      config:
        rules: { bare: {}, quiet: { mode: off }, big: { bytes: 10000000, strict: false } }
        overrides: [{ rules: [big], mode: off }]`;
    expect(configIn(await renderChart(values))).toMatchObject({
      rules: { bare: {}, quiet: { mode: "off" }, big: { bytes: 10_000_000, strict: false } },
      overrides: [{ mode: "off" }],
    });
  });

  test("takes out of the Config what is set to null, so a library rule is then off and has no rights", async () => {
    const config = {
      audit: { interval: "1h" },
      rules: { "pod-security": { level: "restricted" }, "hostname-required": { mode: "warn" } },
    };
    const nulls = ["rules.pod-security", "rules.hostname-required.mode", "audit.interval"];
    const flags = nulls.map((field) => `--set=config.${field}=null`);
    const objects = await withFile("values.yaml", { config }, async (file) =>
      objectsIn(await helm(["template", CHART, "--namespace=platform", "--values", file, ...flags])),
    );
    const { rules, audit } = configIn(objects);
    expect({ rules, audit }).toEqual({ rules: { "hostname-required": {} }, audit: {} });
    expect(objects.filter(({ metadata }) => metadata.name.includes("-rules-"))).toEqual([]);
  });

  test.for([
    ["a module's rule", { "a.ts": 'name: "pod-securty"' }, { rules: { "pod-securty": { level: "any" } } }],
    ["a name that a module computes", { "a.ts": "name: `no-${word}`" }, { rules: { "no-robots": {} } }],
    ["a module in a library rule's place", { "a.ts": "name: 'pod-security'" }, { rules: { "pod-security": { a: 1 } } }],
    ["a module in the image", {}, { modules: ["/rules"], rules: { mine: {}, "pod-security": { a: 1 } } }],
    ["a rule that is off, without its options", {}, { rules: { "allowed-registries": { mode: "off" } } }],
  ] as const)("accepts %s", async ([, modules, config]) => {
    expect(configIn(await renderChart({ modules, config }))).toMatchObject(config);
  });

  test("refuses to exempt a namespace that the cluster shares, unless the Config says so", async () => {
    expect((await helm(["template", CHART])).stderr).toContain('No rule would apply in the namespace "default"');
    await expect(renderChart({}, { namespace: "kube-public" })).rejects.toThrow("No rule would apply");
    const objects = await renderChart({ config: { exemptNamespaces: ["default"] } }, { namespace: "default" });
    expect(configIn(objects).installation.namespace).toBe("default");
  });

  test("mounts modules byte for byte, loads them unless the Config chooses, and rolls on a change", async () => {
    const modules = { "a.ts": '\uFEFF  {{ .Values }} <no value> "é😀"\r\n---\n\t\\n \n\n', "1.5": "" };
    const [first, second] = await Promise.all([
      renderChart({ modules }),
      renderChart({ modules: { ...modules, "1.5": " " } }),
    ]);
    const { data, metadata } = find(first, "ConfigMap");
    expect(data).toMatchObject(modules);
    expect(configIn(first).modules).toEqual(["1.5", "a.ts"]);
    expect(find(first, "Deployment").spec.template.spec.volumes[0].configMap.name).toBe(metadata.name);
    expect(find(second, "ConfigMap").metadata.name).not.toBe(metadata.name);
    expect(configIn(await renderChart({ modules, config: { modules: ["a.ts"] } })).modules).toEqual(["a.ts"]);
  });

  test("gives each list of rights to the accounts that need it", async () => {
    const rights = {
      lookups: [rule("configmaps", "watch")],
      audits: [rule("pods", "list")],
      generation: [rule("secrets", "create")],
      probes: [rule("pods", "create")],
      clusterProbes: [rule("namespaces", "create")],
    };
    const objects = await renderChart({ rights }, GUARD);
    const grants = objects
      .filter(({ roleRef }) => roleRef?.name.startsWith("guard-rules-"))
      .map(({ metadata, roleRef, subjects }) => [
        find(objects, roleRef.kind, roleRef.name).rules,
        metadata.namespace,
        subjects.map(({ namespace, name }) => `${namespace}/${name}`).join(),
      ]);
    expect(grants).toEqual([
      [rights.lookups, undefined, "platform/guard-webhook"],
      [rights.audits, undefined, "platform/guard-controller"],
      [rights.generation, undefined, "platform/guard-controller"],
      [rights.clusterProbes, undefined, "platform/guard-controller,platform/guard-gate"],
      [rights.probes, "guard-probe", "platform/guard-controller,platform/guard-gate"],
    ]);
  });

  test("puts the usual values on every pod, and lets no label change a selector", async () => {
    const toleration = { key: "node.kubernetes.io/not-ready", operator: "Exists", tolerationSeconds: 5 };
    const placement = { nodeSelector: { pool: "a" }, affinity: { nodeAffinity: {} } };
    const resources = { limits: { memory: "2Gi" } };
    const each = {
      ...placement,
      resources,
      tolerations: [toleration],
      podLabels: { tier: "1", "app.kubernetes.io/name": "other" },
      podAnnotations: { note: "yes" },
    };
    const proxy = { name: "HTTPS_PROXY", value: "http://proxy:3128" };
    const digest = `sha256:${"0".repeat(64)}`;
    const objects = await renderChart({
      webhook: each,
      controller: each,
      gate: each,
      env: [proxy],
      image: { repository: "registry.example.com/gatehouse", digest, pullPolicy: "Always" },
      imagePullSecrets: [{ name: "registry" }],
      commonLabels: { team: "platform" },
      priorityClassName: "ours",
      monitoring: { enabled: true, labels: { release: "prometheus" } },
    });

    expect(podsIn(objects)).toHaveLength(3);
    for (const { metadata, spec } of podsIn(objects)) {
      expect(metadata).toMatchObject({
        labels: { tier: "1", team: "platform", "app.kubernetes.io/name": "gatehouse" },
        annotations: { note: "yes" },
      });
      expect(spec).toMatchObject({ ...placement, imagePullSecrets: [{ name: "registry" }] });
      expect(spec.tolerations.filter(({ key }) => key === toleration.key)).toEqual([toleration]);
      expect(spec.containers).toMatchObject([
        { image: `registry.example.com/gatehouse@${digest}`, imagePullPolicy: "Always", resources },
      ]);
      expect(spec.containers[0].env).toContainEqual(proxy);
    }
    expect(objects.filter(({ metadata }) => metadata.labels.team !== "platform")).toEqual([]);
    expect(objects.filter(({ metadata }) => metadata.labels.release).map(({ kind }) => kind)).toEqual([
      "PodMonitor",
      "PrometheusRule",
    ]);
    expect(find(objects, "PriorityClass")).toBeUndefined();
    expect(find(objects, "Deployment").spec.template.spec.priorityClassName).toBe("ours");
  });

  test("opens nothing for an empty list of scrapers or DNS ports", async () => {
    const objects = await renderChart({ networkPolicy: { enabled: true, metricsFrom: [], dnsPorts: [] } });
    const { ingress, egress } = find(objects, "NetworkPolicy").spec;
    const ports = (rules) => rules.map((rule) => rule.ports.map(({ port }) => port));
    expect([ports(ingress), ports(egress)]).toEqual([[[10250]], [[443, 6443], [10250]]]);
  });

  test.for([
    [{ replicas: 2 }, "'replicas' not allowed"],
    [{ modules: { "lib/a.ts": "" } }, "lib/a.ts"],
    [{ modules: { "config.yaml": "" } }, "config.yaml"],
    [{ rights: { lookups: [{ resources: ["pods"] }] } }, "apiGroups"],
    [{ webhook: { hostNetwork: true, port: 10250 } }, "the kubelet's"],
    [{ webhook: { port: 8080 } }, "both 8080"],
    [{ fullnameOverride: "my.guard" }, "Set fullnameOverride"],
    [{ config: { installation: { namespace: "elsewhere" } } }, "the chart sets it"],
    [{ config: { rules: { "pod-securty": {} } } }, 'Did you mean "pod-security"?'],
    [{ config: { rules: { "pod-secuirty": {} } }, modules: { "a.ts": "" } }, 'Did you mean "pod-security"?'],
    [{ config: { overrides: [{ rules: ["robot*"], mode: "warn" }] } }, "no such rule"],
    [{ config: { rules: { "pod-security": { level: "restrictd" } } } }, /pod-security.level/],
    [{ config: { rules: { "pod-security": { levle: "restricted" } } }, modules: { "a.ts": "" } }, "levle"],
    [{ config: { overrides: [{ rules: ["pod-security"], options: { level: "restrictd" } }] } }, /options.level/],
    [{ config: { rules: { "allowed-registries": {} } } }, /missing property 'registries'|registries is required/],
    [{ config: { domains: { unclaimd: "Deny" } } }, "unclaimd"],
    [{ config: { audit: { interval: "10 minutes" } } }, /audit.interval/],
  ] as const)("refuses %j", async ([values, message]) => {
    await expect(renderChart(values)).rejects.toThrow(message);
  });
});
