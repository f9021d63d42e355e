import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { lacksLabel, validating } from "../../test/policies/cluster.ts";
import { gatehouse } from "../../test/run.ts";
import { DEFAULT_INSTALLATION } from "../config/installation.ts";
import { publishReports } from "../controller/audit/policy-reports.ts";
import { sweep } from "../controller/audit/sweep.ts";
import { startControlPlane } from "../dev/control-plane/control-plane.ts";
import { install } from "../dev/install/install.ts";
import { kinds } from "../kube/kinds.ts";
import { resource } from "../kube/object.ts";
import { answerAudit } from "../replica/audit-route.ts";
import { stateOf } from "../rules/state.ts";
import { withStoredRules } from "../ruleset/stored-rules.ts";
import { createAuditor } from "./judge.ts";

const REPORTS = resource("wgpolicyk8s.io/v1alpha2", "PolicyReport");

/** REPORT_CRD may name another tool's CRD, whose schema is strict. */
const CRD =
  process.env["REPORT_CRD"] ??
  fileURLToPath(new URL("../../overlays/components/report-crds/policyreports.yaml", import.meta.url));

let cluster, client, config, configFile;

const policy = (name, annotations, spec = {}) => {
  const { metadata, ...rest } = validating(name, lacksLabel("old"), spec);
  const prefixed = Object.entries(annotations).map(([key, value]) => [`policies.kyverno.io/${key}`, value]);
  return { ...rest, metadata: { ...metadata, annotations: Object.fromEntries(prefixed) } };
};

async function deploy(namespace, name, image) {
  const template = { metadata: { labels: { app: name } }, spec: { containers: [{ name: "app", image }] } };
  const spec = { selector: { matchLabels: { app: name } }, template };
  const { apiVersion, kind, metadata } = await client.create(kinds.Deployment, { metadata: { namespace, name }, spec });
  const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid, controller: true }];
  await client.create(kinds.ReplicaSet, { metadata: { namespace, name: `${name}-1`, ownerReferences }, spec });
}

beforeAll(async () => {
  cluster = await startControlPlane();
  ({ client } = cluster);
  for (const name of ["shop", "blog"]) await client.create(kinds.Namespace, { metadata: { name } });
  await Promise.all([deploy("shop", "web", "nginx"), deploy("shop", "db", "db:1"), deploy("blog", "web", "nginx")]);
  await client.create(kinds.ConfigMap, { metadata: { namespace: "shop", name: "old", labels: { old: "true" } } });
  await client.create(kinds.ConfigMap, { metadata: { namespace: "shop", name: "new" } });

  const policies = [
    policy("scored", { severity: "high", category: "Hygiene" }, { validationActions: ["Audit"] }),
    policy("unscored", { severity: "Dreadful", scored: "false" }),
    policy("elsewhere", {}, { matchConditions: [{ name: "never", expression: "false" }] }),
  ];
  const file = join(cluster.dir, "policies.yaml");
  await writeFile(file, policies.map((one) => JSON.stringify(one)).join("\n---\n"));
  const rules = { "pinned-images": {}, "rbac-limits": {} };
  config = { domains: { enabled: false }, rules, policies: { files: [file] } };
  configFile = join(cluster.dir, "config.yaml");
  await writeFile(configFile, JSON.stringify(config));
});
afterAll(() => cluster?.stop());

const audit = (...args) => gatehouse("audit", "--config", configFile, "--kubeconfig", cluster.kubeconfig, ...args);

describe("gatehouse audit", () => {
  test("keeps to one namespace and the given rules, and ends with a table", async () => {
    const { code, stdout, stderr } = await audit("-n", "shop", "--rule", "pinned-*", "--rule", "scored");
    expect({ code, stderr }).toEqual({ code: 1, stderr: "" });
    expect(stdout).not.toContain("blog");
    expect(stdout.split("\n").slice(-7, -2)).toEqual([
      "",
      "RULE                     PASSED  REFUSED  WARNED  EXCUSED  UNDECIDED",
      "pinned-images            1       1        0       0        0",
      "scored:ValidatingPolicy  1       0        1       0        0",
      "",
    ]);
  });

  test("refuses a misspelt rule or namespace, which would otherwise pass", async () => {
    const [rule, namespace] = await Promise.all([audit("--rule", "pinned-image"), audit("-n", "shpo")]);
    expect(rule).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "pinned-images"') });
    expect(namespace).toMatchObject({ code: 2, stderr: expect.stringContaining("no namespace shpo") });
  });

  test("leaves out Kubernetes' own roles, but not a copy of their label or a subject that was added", async () => {
    const labels = { "kubernetes.io/bootstrapping": "rbac-defaults" };
    const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }];
    await client.create(kinds.Role, { metadata: { namespace: "blog", name: "system:mine", labels }, rules });
    const flagged = async () =>
      JSON.parse((await audit("--rule", "rbac-limits", "-o", "json")).stdout).results.map(({ name }) => name);
    expect(await flagged()).toEqual(["system:mine"]);

    const added = [{ op: "add", path: "/subjects/-", value: { kind: "Group", name: "system:authenticated" } }];
    await client.patch(kinds.ClusterRoleBinding, { name: "cluster-admin" }, "json", added);
    expect(new Set(await flagged())).toEqual(new Set(["cluster-admin", "system:mine"]));
  });
});

describe("PolicyReports", () => {
  const { signal } = new AbortController();
  const reportIn = (namespace, name = "gatehouse") => client.get(REPORTS, { namespace, name });
  let auditor;

  async function publish() {
    const found = await sweep(
      client,
      async (call) => JSON.parse(JSON.stringify(await answerAudit(auditor, call))),
      signal,
    );
    const errors = [];
    const write = (_, call) => call().catch(({ message }) => errors.push(message));
    await publishReports({ client, installation: DEFAULT_INSTALLATION }, found, write, signal);
    return errors;
  }

  beforeAll(async () => {
    await install(client, [parse(await readFile(CRD, "utf8"))]);
    const parsed = parseConfig(config);
    auditor = createAuditor(await withStoredRules(await loadRuleSet(parsed), parsed, client), stateOf([]));
  });

  test("have passes, severities, categories and a scope, and no pass from a policy that did not match", async () => {
    expect(await publish()).toEqual([]);
    const { scope, summary, results } = await reportIn("shop");
    expect(scope).toEqual({ apiVersion: "v1", kind: "Namespace", name: "shop" });
    expect(summary).toEqual({ pass: 3, fail: 2, warn: 1, skip: 0, error: 0 });
    const lines: string[] = results.map(({ policy, rule, result, severity, category, resources: [{ kind, name }] }) =>
      [result, policy, rule, severity, category, kind, name].filter(Boolean).join(" "),
    );
    expect(lines.toSorted()).toEqual([
      "fail pinned-images tag medium Images Deployment web",
      "fail scored validation-0 high Hygiene ConfigMap old",
      "pass pinned-images medium Images Deployment db",
      "pass scored high Hygiene ConfigMap new",
      "pass unscored ConfigMap new",
      "warn unscored validation-0 ConfigMap old",
    ]);
  });

  test("are written only when a result changes, and an old result keeps its time", async () => {
    await publish();
    const { results } = await reportIn("shop");
    const aged = results.map((result) => ({ ...result, timestamp: { seconds: 1, nanos: 0 } }));
    const stored = await client.patch(REPORTS, { namespace: "shop", name: "gatehouse" }, "merge", { results: aged });
    await publish();
    expect(await reportIn("shop")).toEqual(stored);

    await client.create(kinds.ConfigMap, { metadata: { namespace: "shop", name: "newer" } });
    await publish();
    const fresh = (await reportIn("shop")).results.filter(({ timestamp }) => timestamp.seconds > 1);
    expect(fresh.map(({ resources }) => resources[0].name)).toEqual(["newer", "newer"]);
  });

  test("of another tool are never touched, even under our name", async () => {
    const labels = { "app.kubernetes.io/managed-by": "kyverno" };
    await client.delete(REPORTS, { namespace: "blog", name: "gatehouse" });
    const theirs = await Promise.all(
      ["blog/gatehouse", "blog/5f7c", "kube-public/gatehouse"]
        .map((key) => key.split("/"))
        .map(([namespace, name]) => client.create(REPORTS, { metadata: { namespace, name, labels } })),
    );
    expect(await publish()).toEqual(["another tool's report is named blog/gatehouse"]);
    expect(await Promise.all(theirs.map(({ metadata }) => reportIn(metadata.namespace, metadata.name)))).toEqual(
      theirs,
    );
  });
});
