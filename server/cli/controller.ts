import { collectDefaultMetrics, Registry } from "prom-client";
import { loadConfig } from "../config/load.ts";
import { runController } from "../controller/controller.ts";
import { connect } from "../kube/client.ts";
import type { ClusterFlags } from "../kube/credentials.ts";
import { serveHealth } from "../support/health.ts";
import { createLogger } from "../support/log.ts";
import { shutdownSignal } from "../support/shutdown.ts";

export interface ControllerFlags extends ClusterFlags {
  config?: string;
  host: string;
  metricsPort: number;
  name: string;
}

export async function run(flags: ControllerFlags): Promise<void> {
  const signal = shutdownSignal();
  const config = await loadConfig(flags.config);
  const client = await connect(flags);
  const log = createLogger("controller", flags.name);
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });

  // A follower is ready too, or a rollout would wait for a Lease that the old pod holds.
  const health = await serveHealth({ host: flags.host, port: flags.metricsPort, registry, obstacles: () => [] });
  try {
    await runController({ client, config, log, registry, identity: flags.name }, signal);
  } finally {
    await Promise.all([health.close(), client.close()]);
  }
}
