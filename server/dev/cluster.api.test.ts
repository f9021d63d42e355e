import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { scratchDir } from "../../test/scratch.ts";
import { startCluster } from "../index.ts";
import { crdsFrom } from "./install/crds.ts";

const CRDS = "examples/operator/crds";

describe("a cluster with one module, its CRD and no Domains", () => {
  let cluster;
  beforeAll(async () => {
    const config = { domains: { enabled: false }, modules: ["examples/operator/retention.ts"] };
    cluster = await startCluster({ config, crds: CRDS });
  });
  afterAll(() => cluster?.stop());

  const create = (object) => cluster.kubectl(["create", "-f", "-"], { input: JSON.stringify(object) });
  const itemsOf = async (kinds) => JSON.parse((await cluster.kubectl(["get", kinds, "-A", "-o", "json"])).stdout).items;

  test("refuses the first write that breaks the rule", async () => {
    const backup = { apiVersion: "example.com/v1", kind: "Backup", metadata: { name: "a" }, spec: { keepDays: 1 } };
    expect((await create(backup)).stderr).toContain("[retention/too-short]");
  });

  test("has no Domain CRD, no right to one, and no hostname entry", async () => {
    const crds = (await itemsOf("crds")).map(({ metadata }) => metadata.name);
    expect(crds).toContain("backups.example.com");
    expect(crds.filter((name) => name.includes("domain"))).toEqual([]);

    const roles = await itemsOf("roles,clusterroles");
    const granted = roles.flatMap(({ rules }) => rules ?? []).flatMap(({ resources = [] }) => resources);
    expect(granted.filter((name) => /^(domain|httproute)/.test(name))).toEqual([]);

    const configurations = await itemsOf("validatingwebhookconfigurations,mutatingwebhookconfigurations");
    const matched = configurations.flatMap(({ webhooks = [] }) => webhooks).flatMap(({ rules }) => rules[0].resources);
    expect(matched.filter((name) => name !== "ruleexceptions")).toEqual(["backups"]);
  });

  test("leaves no file and no API server once it has stopped", async () => {
    const { stdout: server } = await cluster.kubectl(["config", "view", "-o", "jsonpath={..server}"]);
    await cluster.stop();
    expect(existsSync(cluster.kubeconfig)).toBe(false);
    await expect(fetch(server)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
  });
});

test("CRDs come from files, folders, kustomizations and objects", async () => {
  const [backups] = await crdsFrom(`${CRDS}/backups.yaml`);
  const dir = scratchDir();
  writeFileSync(join(dir, "used.json"), JSON.stringify(backups));
  writeFileSync(join(dir, "unused.json"), JSON.stringify({ ...backups, metadata: { name: "unused" } }));
  writeFileSync(join(dir, "kustomization.yaml"), "resources: [used.json]\n");
  const names = (await crdsFrom([CRDS, dir, backups])).map(({ spec }) => spec.names.plural);
  expect(names).toEqual(["backups", "databases", "backups", "backups"]);
});

test.for([
  [{ replicas: 0 }, /replicas is 0\. Give a whole number/],
  [{ crds: "no-such-folder" }, /cannot read no-such-folder/],
  [{ crds: [{ kind: "Backup" }] }, /is not a CustomResourceDefinition/],
  [{ config: { modulse: [] } }, /unknown field "modulse"/],
  [{ config: { installation: { namespace: "platform" } } }, /Leave installation out/],
])("startCluster(%j) says what is wrong", async ([options, message]) => {
  await expect(startCluster(options)).rejects.toThrow(message);
});
