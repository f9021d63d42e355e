import { setMaxListeners } from "node:events";
import { pino } from "pino";
import { Registry } from "prom-client";
import { DEFAULT_INSTALLATION } from "../../server/config/installation.ts";
import type { ConfigInput } from "../../server/config/schema.ts";
import { certificatesDuty } from "../../server/controller/certificates/duty.ts";
import type { ControllerContext } from "../../server/controller/duty.ts";
import { registrationDuty } from "../../server/controller/registration/duty.ts";
import { startControlPlane, type ControlPlane } from "../../server/dev/control-plane/control-plane.ts";
import { installBase } from "../../server/dev/install/install.ts";
import { Lifetime } from "../../server/dev/lifetime.ts";
import { LOOPBACK } from "../../server/dev/ports.ts";
import { startForwarder } from "../../server/dev/service/forwarder.ts";
import { publishService } from "../../server/dev/service/service.ts";
import { waitUntil } from "../../server/dev/wait.ts";
import { Cluster } from "../../server/features/hostnames/grants/cluster.ts";
import { domainsDuty } from "../../server/features/hostnames/grants/duty.ts";
import type { Timings } from "../../server/features/hostnames/grants/timings.ts";
import { waitForAdmission } from "../../server/gate/gate.ts";
import { startWebhook } from "../../server/replica/replica.ts";
import { silentLogger } from "../../server/support/log.ts";
import { MINUTE } from "../../server/support/time.ts";
import { configSchema, loadRuleSet } from "../config.ts";
import { CONTROLLER, WEBHOOK } from "../names.ts";
import { LaggingClient } from "./lagging.ts";
import { strictHostnames } from "./strict.ts";

export interface LeaderOptions {
  config?: ConfigInput;
  timings?: Partial<Timings> & { routeWatchSeconds?: number };
  lag?: number;
}

export interface Leader {
  client: LaggingClient;
  registry: Registry;
  /** Whether it has said that a hostname in use keeps it from deleting this claim. */
  isHolding(name: string): boolean;
  stop(): Promise<void>;
}

export interface Rig extends ControlPlane {
  replicas: { client: LaggingClient; metricsPort: number }[];
  /** Runs the Domain duty with no election, so that any number can lead at once. */
  lead(options?: LeaderOptions): Leader;
}

/**
 * A real API server, with replicas and leaders that run in this process under their own service accounts, where
 * their watches can be delayed and their timings shortened. With no replicas, every write is admitted. Otherwise
 * unclaimed names are refused, unless the Config allows them.
 */
export function startRig(replicaCount: number, written: ConfigInput = {}): Promise<Rig> {
  return Lifetime.start(undefined, async (lifetime) => {
    const plane = await startControlPlane();
    lifetime.onStop(plane.stop);
    await installBase(plane.client);
    const controller = (await plane.serviceAccount(CONTROLLER)).client;
    const context: ControllerContext = {
      client: controller,
      config: configSchema.parse(strictHostnames(written)),
      installation: DEFAULT_INSTALLATION,
      log: silentLogger(),
      registry: new Registry(),
      identity: "rig",
    };
    const replicas = replicaCount > 0 ? await startReplicas(replicaCount, plane, context, lifetime) : [];

    function lead({ config, timings, lag }: LeaderOptions = {}): Leader {
      const term = new Lifetime();
      const client = new LaggingClient(controller.credentials, lag);
      const registry = new Registry();
      const held = new Set<string>();
      const write = (line: string) => line.includes("release waits") && held.add(JSON.parse(line).domain);
      const own = { client, registry, log: pino({}, { write }), config: configSchema.parse(config ?? written) };
      setMaxListeners(0, term.signal);
      const cluster = new Cluster({ ...context, ...own }, timings?.routeWatchSeconds);
      const duty = domainsDuty({ ...context, ...own }, cluster, timings);
      const running = Promise.all([cluster.run(term.signal), duty(term.signal)]);
      term.onStop(() => running.then(() => client.close()));
      lifetime.onStop(term.stop);
      return { client, registry, isHolding: (name) => held.has(name), stop: term.stop };
    }
    return { ...plane, replicas, lead, stop: lifetime.stop };
  });
}

async function startReplicas(count: number, plane: ControlPlane, context: ControllerContext, lifetime: Lifetime) {
  const { signal, onStop } = lifetime;
  const { config, log } = context;
  const { credentials } = (await plane.serviceAccount(WEBHOOK)).client;
  const shared = {
    config,
    log,
    ruleSet: await loadRuleSet(config),
    trustLimit: config.caches.trustLimit,
    drain: { quiet: 0, ceiling: 0 },
  };

  const replicas = await Promise.all(
    Array.from({ length: count }, async (_, index) => {
      const [name, client] = [`webhook-${index}`, new LaggingClient(credentials)];
      const webhook = await startWebhook({ ...shared, name, client, host: LOOPBACK, port: 0, metricsPort: 0 });
      onStop(() => webhook.stop().then(() => client.close()));
      return { ...webhook, name, client };
    }),
  );
  const duties = Promise.all([certificatesDuty(context)(signal), registrationDuty(context)(signal)]);
  onStop(() => duties);
  await waitUntil("the replicas are ready", () => replicas.every((replica) => replica.unreadyReasons().length === 0));

  const forwarder = await startForwarder(() => replicas.map(({ port }) => port), signal);
  const endpoints = replicas.map(({ name, port }) => ({ name, host: LOOPBACK, port, ready: true, terminating: false }));
  await publishService(plane.client, forwarder, endpoints);
  const report = await waitForAdmission({ client: plane.client, signal, timeout: 2 * MINUTE });
  if (!report.passed) throw new Error(`the gate did not pass: ${JSON.stringify(report)}`);
  return replicas;
}
