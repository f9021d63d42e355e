import { readFile } from "node:fs/promises";
import { loadConfig } from "../config/load.ts";
import { connect } from "../kube/client.ts";
import type { ClusterFlags } from "../kube/credentials.ts";
import { startWebhook } from "../replica/replica.ts";
import { fitHeapTo, tuneV8 } from "../replica/v8.ts";
import { loadRuleSet } from "../ruleset/load.ts";
import { messageOf, UsageError } from "../support/errors.ts";
import { createLogger } from "../support/log.ts";
import { shutdownSignal } from "../support/shutdown.ts";
import { aborted } from "../support/time.ts";
import { FEATURES } from "./features.ts";

export interface ServeFlags extends ClusterFlags {
  config?: string;
  name: string;
  host: string;
  port: number;
  metricsPort: number;
  drainQuiet: number;
  drainCeiling: number;
  clientCa?: string;
}

export async function run(flags: ServeFlags): Promise<void> {
  tuneV8();
  const shutdown = shutdownSignal();
  const log = createLogger("webhook", flags.name);
  const config = await loadConfig(flags.config, FEATURES);
  const ruleSet = await loadRuleSet(config, FEATURES);
  const clientCa = flags.clientCa === undefined ? undefined : await readClientCa(flags.clientCa);
  const client = await connect(flags);

  // Ending the replica would fail more writes than any promise that nobody awaited.
  process.on("unhandledRejection", (error) => log.error({ error: messageOf(error) }, "unhandled rejection"));

  const drain = { quiet: flags.drainQuiet, ceiling: flags.drainCeiling };
  const { trustLimit } = config.caches;
  const settings = { ...flags, trustLimit, drain, clientCa };
  const webhook = await startWebhook({ ...settings, client, config, ruleSet, log, onRules: fitHeapTo });
  log.info({ port: webhook.port, metricsPort: webhook.metricsPort }, "listening");
  await aborted(shutdown);
  await webhook.stop();
  // A call to an API server that does not answer would hold the process open.
  process.exit(0);
}

function readClientCa(file: string): Promise<string> {
  return readFile(file, "utf8").catch((error: unknown) => {
    throw new UsageError(`--client-ca: ${messageOf(error)}. Name a PEM file.`);
  });
}
