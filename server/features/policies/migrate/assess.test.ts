import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { parseConfig } from "../../../../test/config.ts";
import { lacksLabel, validating } from "../../../../test/policies/cluster.ts";
import { gatehouse } from "../../../../test/run.ts";
import { folderOf } from "../../../../test/scratch.ts";
import { classic, deny, equals, exceptionFor, on } from "../testing/classic.ts";
import { planFor } from "./assess.ts";
import { readFolders } from "./inventory.ts";
import { formatValues } from "./text.ts";

const folderWith = (...objects) => folderOf({ "all.yaml": objects.map((one) => JSON.stringify(one)).join("\n---\n") });
const plan = async (...objects) => planFor(await readFolders([folderWith(...objects)], "kyverno"), parseConfig);

const PLAIN = validating("plain", lacksLabel("bad"));
const metadata = { name: "kyverno", namespace: "kyverno" };
const configMap = (data) => ({ apiVersion: "v1", kind: "ConfigMap", metadata, data });
const kyvernoWith = (...args) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { ...metadata, labels: { "app.kubernetes.io/component": "admission-controller" } },
  spec: { template: { spec: { containers: [{ args }] } } },
});
const LOOKING = {
  match: on("ConfigMap"),
  context: [{ name: "teams", configMap: { namespace: "shop", name: "teams" } }],
  ...deny(equals("{{ teams.data.closed }}", "yes")),
};

describe("a policy", () => {
  test("says why its writes stop in an outage, and so does one that it holds up", async () => {
    const audited = classic("audited", LOOKING, { validationFailureAction: "Audit" });
    const { policies, values } = await plan(PLAIN, classic("looking", LOOKING), audited);
    expect(policies.map(({ outage }) => outage)).toEqual([
      { survive: "all", reasons: [], heldUpBy: [] },
      { survive: "none", reasons: [expect.stringContaining("The API server cannot evaluate")], heldUpBy: [] },
      { survive: "compliant", reasons: [], heldUpBy: ["ClusterPolicy looking"] },
    ]);
    expect(values.rights).toMatchObject({
      lookups: [{ namespace: "shop", resources: ["configmaps"], resourceNames: ["teams"] }],
      audits: [{ resources: ["configmaps"], verbs: ["list"] }],
    });
  });

  test("of a tenant that looks something up needs a person, and widens no right", async () => {
    const { policies, values } = await plan(classic("looking", LOOKING, { namespace: "shop" }));
    expect(policies[0].problems).toEqual([expect.stringContaining("looks up configmaps")]);
    expect(values.rights).toEqual({});
  });

  test("of a tenant that generates needs a person too", async () => {
    const generate = { apiVersion: "v1", kind: "Secret", name: "made", namespace: "shop", data: { data: {} } };
    const { policies, values } = await plan(classic("making", { generate }, { namespace: "shop" }));
    expect(policies[0].problems).toEqual([expect.stringContaining("writes or deletes objects")]);
    expect(values.rights).toEqual({});
  });

  test("that generates NetworkPolicies gets its rights, and turns on Gatehouse's own", async () => {
    const target = { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", name: "deny", namespace: "shop" };
    const generate = { ...target, data: { spec: {} } };
    const { values } = await plan(classic("deny", { match: on("Namespace"), generate }));
    expect(values.networkPolicy).toEqual({ enabled: true });
    expect(values.rights.generation).toContainEqual(expect.objectContaining({ resources: ["networkpolicies"] }));
  });

  test("shares one rule with the others that need rights on its resource", async () => {
    const making = (name, more) => {
      const generate = { apiVersion: "v1", kind: "Secret", name, namespace: "shop", data: { data: {} }, ...more };
      return classic(name, { match: on("Secret"), generate });
    };
    const { values } = await plan(making("once"), making("kept", { synchronize: true }));
    expect(values.rights.generation).toEqual([
      { apiGroups: [""], resources: ["secrets"], verbs: ["get", "list", "watch", "create", "update", "delete"] },
    ]);
  });

  test.each([
    ["- op: add\n  path: /spec/tolerations/-\n  value: {}", 1],
    ['- path: "/spec/containers/0"\n  op: add\n  value: {}', 1],
    ['[{"op": "add", "path": "/spec/volumes/-", "value": {}}]', 1],
    ["- op: add\n  path: /spec/containers/0/tty\n  value: true\n- op: remove\n  path: /spec/volumes/0", 0],
  ])("with the patch %j has %i insertions to mend", async (patchesJson6902, count) => {
    const { policies } = await plan(classic("patching", { mutate: { patchesJson6902 } }));
    expect(policies[0].problems).toHaveLength(count);
  });
});

describe("Kyverno's settings", () => {
  test("become a Config, which Helm reads as it is meant", async () => {
    const matchExpressions = [
      { key: "kubernetes.io/metadata.name", operator: "NotIn", values: ["kube-system", "kyverno"] },
      { key: "unguarded", operator: "DoesNotExist" },
    ];
    const matchConditions = [{ name: "no-leases", expression: 'request.resource.resource != "leases"' }];
    const found = await plan(
      PLAIN,
      configMap({
        resourceFilters: "[*/*,kube-public,*] [*,lab,*] [Node/?*,*,*]\n[Secret,kyverno,tls-*]",
        excludeGroups: "system:nodes, !admins",
        webhooks: JSON.stringify({ namespaceSelector: { matchExpressions } }),
        matchConditions: JSON.stringify(matchConditions),
      }),
    );
    const namespaceLabels = { matchExpressions: [{ key: "unguarded", operator: "Exists" }] };
    const resourceFilters = ["[*,lab,*]", "[Node/?*,*,*]"];
    expect(found.problems).toEqual([]);
    expect(parse(formatValues(found), { version: "1.1" }).config).toEqual({
      exemptNamespaces: ["kube-public", "kyverno"],
      overrides: [{ rules: ["*:*"], where: { namespaceLabels }, mode: "off" }],
      policies: {
        enabled: true,
        mode: "audit",
        filters: { resourceFilters, excludeGroups: ["system:nodes", "!admins"], matchConditions },
      },
    });
  });

  test.each([
    [{ defaultRegistry: "registry.example" }, "defaultRegistry"],
    [{ excludeClusterRoles: "system:*" }, "excludeClusterRoles"],
    [{ webhooks: "{" }, "webhooks"],
    [{ resourceFilters: "[a,b,c,d]" }, "[a,b,c,d]"],
    [
      { matchConditions: '[{"name": "asks", "expression": "authorizer.path(\'/\').check(\'get\').allowed()"}]' },
      "asks",
    ],
  ])("%j cannot be kept, and is named", async (data, name) => {
    expect((await plan(PLAIN, configMap(data))).problems).toEqual([expect.stringContaining(name)]);
  });

  test.each([
    [["--enablePolicyException=true", "--exceptionNamespace=platform"], ["platform"], 0],
    [["--enablePolicyException", "--exceptionNamespace", "*"], ["platform", "shop"], 0],
    [["--enablePolicyException=false"], undefined, 0],
    [["--imagePullSecrets=registry"], undefined, 1],
    [["--enablePolicyException=true"], ["platform", "shop"], 1],
  ])("with the flags %j, exceptions count in %j", async (args, namespaces, problems) => {
    const exceptions = ["platform", "shop"].map((namespace) => exceptionFor("plain", ["*"], {}, namespace));
    const found = await plan(PLAIN, kyvernoWith(...args), ...exceptions);
    expect(found.values.config.policies.exceptionNamespaces).toEqual(namespaces);
    expect(found.problems).toHaveLength(problems);
  });
});

test("the command exits 0, 1 with the field at fault, or 2", async () => {
  const folders = [folderWith(PLAIN), folderWith(PLAIN, validating("broken", "1 +")), folderWith(configMap({}))];
  expect(await Promise.all(folders.map((folder) => gatehouse("migrate", folder)))).toMatchObject([
    { code: 0, stdout: expect.stringContaining("compliant writes go through") },
    { code: 1, stdout: expect.stringMatching(/broken .*all.yaml:3.*does not run\n.*spec.validations\[0\].expression/) },
    { code: 2, stderr: expect.stringContaining("there is no policy") },
  ]);
});
