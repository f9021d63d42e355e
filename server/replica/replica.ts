import { setMaxListeners } from "node:events";
import type { AddressInfo } from "node:net";
import { installationOf } from "../config/installation.ts";
import type { Config } from "../config/schema.ts";
import type { KubeClient } from "../kube/client.ts";
import { CurrentRuleSet } from "../ruleset/current.ts";
import type { LoadedRuleSet } from "../ruleset/load.ts";
import { serveHealth } from "../support/health.ts";
import type { Logger } from "../support/log.ts";
import { addAdvertisement } from "./advertise.ts";
import { addAuditRoute, addLeaderRoutes } from "./audit-route.ts";
import { addCarriedRoute } from "./carried-route.ts";
import { ServingCertificate } from "./certificate.ts";
import { ClusterState } from "./cluster-state.ts";
import { createMetrics } from "./metrics.ts";
import { Readiness } from "./readiness.ts";
import { Registration } from "./registration.ts";
import { createReviewer } from "./reviewer.ts";
import { addRoutes } from "./routes.ts";
import { reportWorkers } from "./rule-metrics.ts";
import { Load, type LoadLimits } from "./transport/capacity.ts";
import { Drain, type DrainTimes } from "./transport/drain.ts";
import { createListener } from "./transport/listener.ts";

export interface WebhookOptions {
  client: KubeClient;
  config: Config;
  ruleSet: LoadedRuleSet;
  /** The age past which a cache decides nothing, in milliseconds. */
  trustLimit: number;
  log: Logger;
  name: string;
  host: string;
  /** 0 picks a free port. */
  port: number;
  metricsPort: number;
  drain: DrainTimes;
  /** When given, only callers with a certificate from this CA may send reviews other than probes. */
  clientCa?: string;
  limits?: LoadLimits;
  /** Told how many rules the features' sources have, whenever those change. */
  onRules?: (count: number) => void;
}

export interface Webhook {
  port: number;
  metricsPort: number;
  /** Why the replica is not ready; empty when it is. */
  unreadyReasons(): string[];
  /** Drains, then closes. */
  stop(): Promise<void>;
}

/** Starts a replica. It resolves once it listens, and turns ready by itself. It only reads from the cluster. */
export async function startWebhook(options: WebhookOptions): Promise<Webhook> {
  const { client, config, ruleSet, log, name: replica, host, clientCa, trustLimit } = options;
  const installation = installationOf(config.installation);
  const { lookups, scopeKinds, features, workers } = ruleSet;
  const running = new AbortController();
  const { signal } = running;
  setMaxListeners(0, signal);

  const state = new ClusterState({ client, config, log, lookups, scopeKinds, features, trustLimit });
  const current = new CurrentRuleSet(ruleSet, config, (kinds) => state.lookups.hold(kinds));
  if (options.onRules) current.on("changing", options.onRules);
  const sources = features.flatMap((feature) => feature.ruleSource?.({ client, config, log, current }) ?? []);
  const load = new Load(options.limits);
  const drain = new Drain(options.drain);
  const registration = new Registration(client, installation, config.certificates.settleTime, log);
  const certificate = new ServingCertificate({
    client,
    installation,
    registration,
    settings: config.certificates,
    log,
    serve: ({ key, cert }) => listener.app.server.setSecureContext({ key, cert, ca: clientCa }),
  });
  const readiness = new Readiness({ ruleSet, current, sources, state, certificate, registration, drain, log });
  const unreadyReasons = () => readiness.unreadyReasons();
  const metrics = createMetrics(current, {
    isReady: () => unreadyReasons().length === 0,
    cacheAge: () => state.age(),
    certificateExpiry: () => certificate.leaf?.expiresAt ?? 0,
    degradedRules: () => readiness.degraded().map(({ rule }) => rule),
    inFlight: () => load.requests,
  });
  reportWorkers(workers, metrics.registry, log);
  workers?.keepWarm();

  const secure = clientCa !== undefined;
  const listener = createListener({ load, drain, metrics, log, askForClientCertificate: secure });
  addAuditRoute(listener, {
    current,
    state: state.stateForAudit(),
    leafKey: () => certificate.leaf?.key,
    unreadyReasons,
  });
  addLeaderRoutes(listener, state.features, () => certificate.leaf?.key);
  addCarriedRoute(listener, sources, () => certificate.leaf?.key);
  addAdvertisement(listener, { replica, current, canChange: sources.length > 0, degraded: () => readiness.degraded() });
  addRoutes(listener, {
    review: createReviewer({ replica, current, state, sources, metrics, log }),
    tokens: registration.tokens,
    probeNamespace: installation.probeNamespace,
    load,
    requireClientCertificate: secure,
  });

  const address = await listener.listen(host, options.port);
  const health = await serveHealth({ host, port: options.metricsPort, registry: metrics.registry, unreadyReasons });
  const self = { host: ownHost(address), port: address.port, serverName: installation.serverName };
  load.watch(signal);
  const background = Promise.all([
    ...[state, registration, certificate, ...sources].map((part) => part.run(signal)),
    readiness.run(self, signal),
  ]);

  return {
    port: address.port,
    metricsPort: (health.server.address() as AddressInfo).port,
    unreadyReasons,
    async stop() {
      log.info("draining");
      await drain.run();
      await listener.close();
      running.abort();
      await Promise.all([background, health.close(), workers?.close()]);
    },
  };
}

function ownHost({ address }: AddressInfo): string {
  return address === "0.0.0.0" || address === "::" ? "127.0.0.1" : address;
}
