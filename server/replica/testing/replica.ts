import { Writable } from "node:stream";
import { pino } from "pino";
import { Agent, request } from "undici";
import { configSchema } from "../../../test/config.ts";
import { strictHostnames } from "../../../test/hostnames/strict.ts";
import { SERVER_NAME } from "../../../test/names.ts";
import { ROUTES_PATH } from "../../../test/review-fixtures.ts";
import { asRegistered } from "../../../test/tokens.ts";
import { FEATURES } from "../../cli/features.ts";
import type { ConfigInput } from "../../config/schema.ts";
import { LOOPBACK } from "../../dev/ports.ts";
import type { Feature } from "../../feature.ts";
import { HOSTNAME_RULES } from "../../features/hostnames/rules/index.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Rule } from "../../rules/rule.ts";
import { fixturesOf } from "../../ruleset/load.ts";
import { buildRuleSet } from "../../ruleset/rule-set.ts";
import { startWebhook, type WebhookOptions } from "../replica.ts";

export interface ReplicaOptions extends Partial<Pick<WebhookOptions, "drain" | "limits" | "clientCa">> {
  client: KubeClient;
  /** What the test trusts. */
  ca: string;
  config?: ConfigInput;
  rules?: Rule[];
  /** Beside the built-in ones. */
  features?: Feature[];
}

/** A replica in this process, with its logs kept and a client of its own. */
export async function startReplica({ ca, config: given = {}, rules = [], features = [], ...options }: ReplicaOptions) {
  const logs: string[] = [];
  const log = pino(new Writable({ write: (line, _, done) => done(void logs.push(String(line))) }));
  const config = configSchema.parse(strictHostnames(given));
  const ruleSet = {
    ...buildRuleSet(HOSTNAME_RULES, config, { rules, sources: [] }),
    features: [...FEATURES, ...features],
    fixtures: fixturesOf(FEATURES),
    files: [],
  };
  const place = { name: "replica", host: LOOPBACK, port: 0, metricsPort: 0, drain: { quiet: 1, ceiling: 1000 } };
  const webhook = await startWebhook({
    ...place,
    config,
    ruleSet,
    trustLimit: config.caches.trustLimit,
    log,
    ...options,
  });
  const tls = { ca, servername: SERVER_NAME };
  const agent = new Agent({ connect: tls });

  /** Calls as the API server does, unless `via` makes something else of the path. */
  async function post(body: unknown, { path = ROUTES_PATH, dispatcher = agent, via = asRegistered } = {}) {
    const reply = await request(`https://${LOOPBACK}:${webhook.port}${via(path)}`, {
      method: "POST",
      headers: { "content-type": "application/json", host: SERVER_NAME },
      body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
      dispatcher,
    });
    const text = await reply.body.text();
    const response = reply.statusCode === 200 ? JSON.parse(text).response : undefined;
    return { status: reply.statusCode, headers: reply.headers, text, response };
  }

  async function get(path: string) {
    const reply = await request(`http://${LOOPBACK}:${webhook.metricsPort}${path}`, { dispatcher: agent });
    return { status: reply.statusCode, text: await reply.body.text() };
  }

  /** The value of one series, given as it is exposed. */
  async function metric(series: string) {
    const line = (await get("/metrics")).text.split("\n").find((one) => one.startsWith(`${series} `));
    return Number(line?.slice(series.length));
  }

  let stopped: Promise<void> | undefined;
  const stop = () => (stopped ??= webhook.stop().then(() => agent.destroy()));
  return { ...webhook, ruleSet, tls, logs, post, get, metric, stop };
}
