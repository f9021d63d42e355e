import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { launch, newLog } from "../../../server/dev/child.ts";
import { LOOPBACK, reservePort } from "../../../server/dev/ports.ts";
import { DOMAINS, INGRESSES } from "../../../server/features/hostnames/model/resources.ts";
import { ingress, within } from "../../../test/hostnames/objects.ts";
import { strictHostnames } from "../../../test/hostnames/strict.ts";
import { program } from "../../../test/programs/programs.ts";
import { scratchDir } from "../../../test/scratch.ts";
import { startSystem } from "../../../test/system.ts";

const PROMETHEUS = program("prometheus");
const PROMTOOL = program("promtool");

const read = (file) => readFileSync(new URL(file, import.meta.url), "utf8");
const { spec } = parse(read("alerts.yaml"));
const alerts = spec.groups.flatMap(({ rules }) => rules);
const queries = JSON.parse(read("dashboard.json")).panels.flatMap(({ targets }) => targets);

test.for(alerts)("$alert links to a heading of the runbook", ({ annotations }) => {
  const headings = read("../../../docs/runbook.md").match(/(?<=^## ).+/gm);
  const links = headings.map((heading) => `docs/runbook.md#${heading.toLowerCase().replaceAll(" ", "-")}`);
  expect(links).toContain(annotations.runbook_url);
});

test("the dashboard has no ${variable}, which Flux's substitution would empty", () => {
  expect(read("dashboard.json")).not.toContain("${");
});

const FAILED_CALLS =
  'apiserver_admission_webhook_rejection_count{name="x.validate.gatehouse.dev", error_type="calling_webhook_error"}';

/** For each alert: a series, 30 minutes of it that must not fire the alert, and 30 that must. */
const STORIES = {
  GatehouseAdmissionFailing: [FAILED_CALLS, "3x30", "_x28 1 1 1"],
  GatehouseNoReplicaReady: ["gatehouse_ready", "1x28 0 0", "1x10 stale"],
  GatehouseReplicaNotReady: ["gatehouse_ready", "1x27 0 0 0", "0x30"],
  GatehouseReviewsUndecided: ['gatehouse_reviews_total{result="undecided"}', "1x30", "0x28 1 1"],
  GatehouseRuleStalling: ['gatehouse_rule_faults_total{rule="a", cause="stall"}', "2x30", "0x28 1 1"],
  GatehouseRuleDegraded: ['gatehouse_rule_degraded{rule="a"}', "0x27 1 1 1", "1x30"],
  GatehouseHandingOff: ['gatehouse_handoffs_total{reason="bytes"}', "0x28 500 500", "0+60x30"],
  GatehouseCacheStale: ["gatehouse_cache_age_seconds", "40x30", "0+60x30"],
  GatehouseCertificateExpiring: ["gatehouse_serving_certificate_expiry_timestamp_seconds", "864000x30", "86400x30"],
  GatehouseNoLeader: ["gatehouse_leader", "1x28 0 0", "0x30"],
  GatehouseGateFailing: ['gatehouse_probe_failures{cause="rollout-unfinished"}', "_x25 1x5", "1x30"],
  GatehouseDomainsWaiting: ['gatehouse_domain_queue_depth{queue="lookups"}', "0x25 900x4", "900x30"],
  GatehouseBackgroundFailing: ['gatehouse_background_failing{policy="deny:ClusterPolicy"}', "_x25 1x4", "1x30"],
};

describe.skipIf(!PROMTOOL)("in promtool", () => {
  test.for(alerts)("$alert fires when it should, and only then", ({ alert }) => {
    const [series, quiet, firing] = STORIES[alert];
    const expr = `count(ALERTS{alertname="${alert}", alertstate="firing"}) or vector(0)`;
    const tests = [quiet, firing].map((values, value) => ({
      interval: "1m",
      input_series: [{ series, values }],
      promql_expr_test: [{ expr, eval_time: "30m", exp_samples: [{ labels: "{}", value }] }],
    }));
    const cwd = scratchDir();
    writeFileSync(join(cwd, "rules.yaml"), stringify(spec));
    writeFileSync(join(cwd, "tests.yaml"), stringify({ rule_files: ["rules.yaml"], tests }));
    const { status, stdout, stderr } = spawnSync(PROMTOOL, ["test", "rules", "tests.yaml"], { cwd, encoding: "utf8" });
    expect(status, stdout + stderr).toBe(0);
  });
});

describe.skipIf(!PROMETHEUS)("in a Prometheus that scrapes a running system", () => {
  let system, prometheus, origin;
  const members = () => [...system.replicas.members, ...system.controllers.members];
  const write = (namespace) => system.client.create(INGRESSES, within(namespace, ingress(["nobody.example.org"])));

  async function ask(expr) {
    const query = expr.replace(/\$__(rate_interval|range)/g, "1m");
    const answer = await (await fetch(`${origin}/api/v1/query?${new URLSearchParams({ query }).toString()}`)).json();
    expect(answer, expr).toMatchObject({ status: "success" });
    return answer.data.result;
  }

  beforeAll(async () => {
    const modules = [fileURLToPath(new URL("../../../test/modules/buggy.ts", import.meta.url))];
    const config = strictHostnames({ modules, audit: { interval: "1s" }, policies: { enabled: true } });
    system = await startSystem({ replicas: 1, controllers: 1, config });
    await expect(write("default")).rejects.toThrow("hostname-ownership");
    // A route that outlives its Domain, for the audit to find.
    const domain = { metadata: { namespace: "default", name: "nobody.example.org" } };
    await system.client.create(DOMAINS, domain);
    await write("default");
    await system.client.delete(DOMAINS, domain.metadata);

    const { token } = parse(readFileSync(system.kubeconfig, "utf8")).users[0].user;
    const scrape_configs = [
      ...members().map(({ program: { name }, metricsPort }) => ({
        job_name: `gatehouse-${name.replace(/-\d+$/, "")}`,
        static_configs: [{ targets: [`${LOOPBACK}:${metricsPort}`], labels: { pod: name } }],
      })),
      {
        job_name: "apiserver",
        scheme: "https",
        authorization: { credentials: token },
        tls_config: { ca_file: system.caFile },
        static_configs: [{ targets: [new URL(system.url).host] }],
      },
    ];
    const configFile = join(system.dir, "prometheus.yaml");
    writeFileSync(configFile, stringify({ global: { scrape_interval: "2s" }, scrape_configs }));
    const address = `${LOOPBACK}:${await reservePort()}`;
    const data = join(system.dir, "tsdb");
    const args = [`--config.file=${configFile}`, `--storage.tsdb.path=${data}`, `--web.listen-address=${address}`];
    const env = { PATH: process.env.PATH };
    prometheus = launch({ name: "prometheus", command: PROMETHEUS, args, env, log: newLog(system.dir, "prometheus") });
    origin = `http://${address}`;
  });
  afterAll(async () => {
    await prometheus?.stop();
    await system?.stop();
  });

  test("each query of the dashboard has data, with the labels that its legend shows", async () => {
    for (const { expr, legendFormat = "" } of queries) {
      const labels = (legendFormat.match(/\w+/g) ?? []).map((label) => [label, expect.any(String)]);
      const series = expect.objectContaining({ metric: expect.objectContaining(Object.fromEntries(labels)) });
      await expect.poll(() => ask(expr), { message: expr }).toContainEqual(series);
    }
  });

  test("the alerts, the dashboard and the manual name only metrics that exist, and the manual names all", async () => {
    const pages = members().map(async ({ metricsPort }) =>
      (await fetch(`http://${LOOPBACK}:${metricsPort}/metrics`)).text(),
    );
    const exposed = new Set((await Promise.all(pages)).join("").match(/(?<=# TYPE )gatehouse_\w+/g));
    const namesIn = (text) => new Set(text.replaceAll("_bucket", "").match(/\bgatehouse_\w+/g));
    expect(namesIn(read("../../../docs/operations.md"))).toEqual(exposed);
    for (const name of namesIn(read("alerts.yaml") + read("dashboard.json"))) expect(exposed).toContain(name);
  });

  test("no alert's condition holds while all is well", async () => {
    for (const { expr } of alerts) await expect.poll(() => ask(expr), { message: expr }).toEqual([]);
  });

  test("the first write that fails meets the condition of GatehouseAdmissionFailing", async () => {
    const [{ pid }] = system.replicas.members;
    process.kill(pid, "SIGSTOP");
    onTestFinished(() => void process.kill(pid, "SIGCONT"));
    await expect(write("default")).rejects.toThrow("failed calling webhook");
    const { expr } = alerts.find(({ alert }) => alert === "GatehouseAdmissionFailing");
    const names = async () => (await ask(expr)).map(({ metric }) => metric.name);
    await expect.poll(names).toContain("ingresses.networking.k8s.io.validate.gatehouse.dev");
  });
});
