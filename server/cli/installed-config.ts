// The Config of a command that judges a cluster. The defaults would pass what the installed rules refuse.
import { posix } from "node:path";
import type { V1PodSpec } from "@kubernetes/client-node";
import { LOCAL_CONFIG, type Installation } from "../config/installation.ts";
import { loadConfig, readConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { findOwnConfigurations, installationBehind } from "../gate/installations.ts";
import { connect, type KubeClient } from "../kube/client.ts";
import type { ClusterFlags } from "../kube/credentials.ts";
import { kinds } from "../kube/kinds.ts";
import { messageOf, UsageError } from "../support/errors.ts";
import { printable } from "../support/text.ts";
import { SECOND } from "../support/time.ts";
import { FEATURES } from "./features.ts";

export interface ConfigFlags extends ClusterFlags {
  config?: string;
}

/** The Config that `--config` names, or else the installed one, whose `modules` are names in a pod and not files here. */
export async function configFor(flags: ConfigFlags): Promise<Config> {
  if (flags.config !== undefined) return loadConfig(flags.config, FEATURES);
  const client = await connect(flags);
  try {
    const installation = await onlyInstallation(client);
    const { name, key } = await configMapOf(client, installation);
    const source = `ConfigMap ${installation.namespace}/${name}`;
    const text = (await client.get(kinds.ConfigMap, { namespace: installation.namespace, name }))?.data?.[key];
    if (text === undefined) throw new Error(`there is no ${source} with a key ${key}`);
    const config = readConfig(Buffer.from(text), source, FEATURES);
    console.error(printable(`Using the installed Config, from ${source}.`));
    return config;
  } catch (error) {
    throw new UsageError(`cannot tell which Config to use: ${messageOf(error)}\nGive one with --config.`);
  } finally {
    await client.close();
  }
}

/** For a command that runs the rules. Whoever may edit the ConfigMap must not run code here, with the caller's credentials. */
export async function runnableConfigFor(flags: ConfigFlags, command: string): Promise<Config> {
  const config = await configFor(flags);
  if (flags.config !== undefined) return config;
  const remedy = `Give your own copy with --config${command === "explain" ? " and --cluster" : ""}`;
  if (config.modules.length > 0) {
    const reports = command === "audit" ? ", or read the scheduled audit's Events and PolicyReports" : "";
    const cause = `the installed Config has modules, and ${command} runs no code that it finds in a cluster`;
    throw new UsageError(`${cause}. ${remedy}${reports}.`);
  }
  if (config.policies.files.length === 0) return config;
  throw new UsageError(`the installed Config has policies.files, which are in the pods. ${remedy}.`);
}

async function onlyInstallation(client: KubeClient): Promise<Installation> {
  const { configurations, notes } = await findOwnConfigurations(client, AbortSignal.timeout(30 * SECOND));
  if (notes[0]) throw new Error(notes[0]);
  const byName = new Map(configurations.flatMap((one) => installationBehind(one) ?? []).map((one) => [one.name, one]));
  const [installation, another] = byName.values();
  if (!installation) throw new Error("Gatehouse is not installed in this cluster");
  if (another) throw new Error(`this cluster has several installations: ${[...byName.keys()].join(", ")}`);
  return installation;
}

/** Follows the replicas' `--config` to the volume that holds it. */
async function configMapOf(client: KubeClient, { namespace, webhook }: Installation) {
  const deployment = await client.get(kinds.Deployment, { namespace, name: webhook });
  if (!deployment) return LOCAL_CONFIG;
  const found = mountedConfigIn(deployment.spec?.template.spec);
  if (!found) throw new Error(`Deployment ${namespace}/${webhook} does not take its Config from a ConfigMap`);
  return found;
}

function mountedConfigIn(pod: V1PodSpec | undefined): { name: string; key: string } | undefined {
  const { args = [], volumeMounts = [] } = pod?.containers.find((one) => one.args?.includes("serve")) ?? {};
  const words = args.flatMap((arg) => arg.split(/(?<=^--config)=/));
  const file = words.findLast((_, index) => words[index - 1] === "--config");
  if (file === undefined) return undefined;
  const mount = volumeMounts.find(({ mountPath }) => posix.relative(mountPath, file) === posix.basename(file));
  const { name, items } = pod?.volumes?.find((volume) => volume.name === mount?.name)?.configMap ?? {};
  const key = items ? items.find(({ path }) => path === posix.basename(file))?.key : posix.basename(file);
  return name && key ? { name, key } : undefined;
}
