// Follows the commands of docs/migrating.md. No pod runs here, so the local system stands in for the chart's pods.
import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HELM, helm } from "../../../../test/helm/helm.ts";
import { objectsIn, ROOT } from "../../../../test/helm/render.ts";
import { gatehouse, run } from "../../../../test/run.ts";
import { folderOf } from "../../../../test/scratch.ts";
import { startSystem } from "../../../../test/system.ts";
import { install } from "../../../dev/install/install.ts";
import { CLI } from "../../../dev/supervisor/processes.ts";
import { findTools } from "../../../dev/tools/tools.ts";
import { waitUntil } from "../../../dev/wait.ts";
import { kinds } from "../../../kube/kinds.ts";
import { resource } from "../../../kube/object.ts";
import { pause } from "../../../support/time.ts";
import { CLUSTER_POLICIES, VALIDATING_POLICIES } from "../kinds.ts";
import { FORBIDDEN, installRelease, STAND_IN_REFUSAL, startWebhook } from "../testing/kyverno-release.ts";

const PAGE = readFileSync(join(ROOT, "docs/migrating.md"), "utf8");
const COMMANDS = [...PAGE.matchAll(/^```sh\n(.*?)\n```$/gms)].flatMap(([, block]) =>
  block.split(/(?<=^helm upgrade --install .*)\n/m),
);
const INSTALL = /^helm upgrade --install (.*)/m;
const REPORTS = resource("wgpolicyk8s.io/v1alpha2", "PolicyReport");

const SETTINGS = {
  resourceFilters: "[Event,*,*] [*/*,kube-public,*] [ConfigMap,shop,scratch-*]",
  webhooks: JSON.stringify({
    namespaceSelector: { matchExpressions: [{ key: "unguarded", operator: "DoesNotExist" }] },
  }),
};

describe.skipIf(!HELM)("the move from Kyverno", () => {
  const dir = mkdtempSync(join(tmpdir(), "gatehouse-move-"));
  const config = join(dir, "config.yaml");
  const running = new AbortController();
  let system, violator;

  const configMap = (name, label, namespace = "shop") => ({
    metadata: { namespace, name, labels: { [label]: "yes" } },
  });
  const write = (object, query = {}) =>
    system.client.apply(kinds.ConfigMap, object, "test", { query }).then(() => "admitted", String);

  function report(...results) {
    const metadata = { namespace: "shop", name: "old" };
    const scope = { apiVersion: "v1", kind: "ConfigMap", ...metadata, uid: violator.metadata.uid };
    return system.client.apply(REPORTS, { metadata, scope, results }, "kyverno");
  }
  const ofClassic = (policy, result) => ({ source: "kyverno", policy, rule: "rule-0", result });
  const ofCel = (policy, result) => ({ source: "KyvernoValidatingPolicy", policy, result });

  beforeAll(async () => {
    writeFileSync(config, "kind: Config");
    symlinkSync(join(ROOT, "charts"), join(dir, "charts"));
    system = await startSystem({ config, replicas: 1, controllers: 1 });
    const { client } = system;
    await client.create(kinds.Namespace, { metadata: { name: "shop" } });
    await client.create(kinds.Namespace, { metadata: { name: "lab", labels: { unguarded: "yes" } } });
    violator = await client.create(kinds.ConfigMap, configMap("old", FORBIDDEN[0]));
    await installRelease(system, join(dir, "kyverno"), SETTINGS);
    await startWebhook(client, running.signal);
    const probe = () => write(configMap("probe", FORBIDDEN[0]), { dryRun: "All" });
    await waitUntil("the stand-in guards", async () => (await probe()).includes(STAND_IN_REFUSAL));
  });
  afterAll(async () => {
    running.abort();
    await system?.stop();
    rmSync(dir, { recursive: true, force: true });
  });

  async function shell(commands) {
    const { kubectl } = await findTools();
    for (const [name, program] of Object.entries({
      kubectl: [kubectl],
      helm: [HELM],
      gatehouse: [process.execPath, CLI],
    })) {
      writeFileSync(join(dir, name), `#!/bin/sh\nexec "${program.join('" "')}" "$@"\n`, { mode: 0o755 });
    }
    const env = { PATH: `${dir}:${process.env.PATH}`, HOME: dir, KUBECONFIG: system.kubeconfig };
    const result = await run("bash", ["-eo", "pipefail", "-c", commands], { cwd: dir, env, maxBuffer: Infinity });
    expect(result.code, `${commands}\n${result.stderr}\n${result.stdout.slice(-2000)}`).toBe(0);
    return result;
  }

  /** Helm renders the release. The local system takes its Config, and the roles of its `rights`. */
  async function installChart(commands) {
    const objects = objectsIn(await shell(commands.replace(INSTALL, "helm template $1")));
    const roles = objects.filter(({ metadata }) => metadata.name.startsWith("gatehouse-rules-"));
    await install(system.client, roles);
    writeFileSync(config, objects.find(({ kind }) => kind === "ConfigMap").data["config.yaml"]);
    await system.rollOut();
  }

  async function uids() {
    const lists = await Promise.all([CLUSTER_POLICIES, VALIDATING_POLICIES].map((kind) => system.client.list(kind)));
    return lists.flat().map(({ metadata }) => metadata.uid);
  }

  test("migrate lists the verdicts that differ from Kyverno's reports, and the kinds that expire", async () => {
    await report(
      ofClassic(FORBIDDEN[0], "pass"),
      ofCel(FORBIDDEN[1], "fail"),
      ofClassic(FORBIDDEN[2], "pass"),
      ofClassic("gone", "fail"),
      { ...ofCel(FORBIDDEN[3], "fail"), source: "another-tool" },
    );
    const expiring = { metadata: { namespace: "shop", name: "brief", labels: { "cleanup.kyverno.io/ttl": "1h" } } };
    await system.client.create(kinds.Secret, expiring);
    const { code, stdout, stderr } = await gatehouse("migrate", "-o", "json", "--kubeconfig", system.kubeconfig);
    await system.client.delete(kinds.Secret, expiring.metadata);
    expect({ code, stderr }).toEqual({ code: 1, stderr: "" });
    expect(JSON.parse(stdout).problems).toEqual([expect.stringContaining("Some secrets have the label")]);
    expect(JSON.parse(stdout).comparison).toMatchObject({
      compared: 3,
      notCompared: 1,
      differences: [
        { policy: FORBIDDEN[0], object: "ConfigMap shop/old", kyverno: "pass", gatehouse: "fail" },
        { policy: FORBIDDEN[1], object: "ConfigMap shop/old", kyverno: "fail", gatehouse: "pass" },
      ],
    });
  });

  test(
    "the page's commands lose no policy, admit no violation and fail no other write",
    { timeout: 300_000 },
    async () => {
      await report(ofClassic(FORBIDDEN[0], "fail"));
      const before = await uids();
      expect(before).toHaveLength(50);

      const outcomes = { bad: [], good: [] };
      const moving = new AbortController();
      const writing = (async () => {
        for (let turn = 0; !moving.signal.aborted; turn++) {
          outcomes.bad.push(await write(configMap(`bad-${turn}`, FORBIDDEN[turn % FORBIDDEN.length])));
          outcomes.good.push(await write(configMap("good", `turn-${turn}`)));
          await pause(20);
        }
      })();
      try {
        for (const commands of COMMANDS) await (INSTALL.test(commands) ? installChart(commands) : shell(commands));
      } finally {
        moving.abort();
        await writing;
      }

      expect(outcomes.bad.filter((outcome) => !outcome.includes("denied the request"))).toEqual([]);
      expect(outcomes.bad[0]).toContain(STAND_IN_REFUSAL);
      expect(new Set(outcomes.good)).toEqual(new Set(["admitted"]));
      expect(await uids()).toEqual(before);
      expect(await system.client.get(REPORTS, { namespace: "shop", name: "old" })).toBeDefined();
      expect(await system.client.list(kinds.Deployment, { namespace: "kyverno" })).toEqual([]);
      expect((await helm(["status", "kyverno", "-n=kyverno"], system)).stderr).toContain("not found");
      for (const label of FORBIDDEN) expect(await write(configMap("late", label))).toContain(`[${label}/`);
    },
  );

  test("what Kyverno's settings left alone is still left alone", async () => {
    for (const label of FORBIDDEN.slice(0, 2)) {
      const spared = [
        configMap("scratch-1", label),
        configMap("any", label, "lab"),
        configMap("any", label, "kube-public"),
      ];
      for (const object of spared) expect(await write(object)).toBe("admitted");
      expect(await write(configMap("scratch-1", label, "default"))).toContain(`[${label}/`);
    }
  });

  test("as the page warns, an uninstall ignores the annotation on a live object", async () => {
    const chart = folderOf({
      "Chart.yaml": "{ apiVersion: v2, name: plain, version: 1.0.0 }",
      "templates/kept.yaml": "{ apiVersion: v1, kind: ConfigMap, metadata: { name: kept } }",
    });
    expect(await helm(["install", "plain", chart, "-n=shop"], system)).toMatchObject({ code: 0 });
    await system.kubectl(["annotate", "configmap/kept", "-n=shop", "helm.sh/resource-policy=keep"]);
    expect(await helm(["uninstall", "plain", "-n=shop"], system)).toMatchObject({ code: 0 });
    expect(await system.client.get(kinds.ConfigMap, { namespace: "shop", name: "kept" })).toBeUndefined();
  });
});
