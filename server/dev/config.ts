import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { DEFAULT_INSTALLATION, LOCAL_CONFIG } from "../config/installation.ts";
import { loadConfig, parseConfig } from "../config/load.ts";
import { filesOf } from "../config/modules.ts";
import type { ConfigInput } from "../config/schema.ts";
import type { Feature } from "../feature.ts";
import type { KubeClient } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import { decodeText } from "../manifests/yaml.ts";
import { UsageError } from "../support/errors.ts";
import { fieldsOf, listOf } from "../support/json.ts";
import { FIELD_MANAGER } from "./install/install.ts";

/** The path of a Config file, or its content, whose modules and files are then found from the working directory. */
export type ConfigSource = string | ConfigInput | undefined;

/** It rejects with a UsageError unless a local cluster can run this Config. The overlays fix its names. */
export async function checkConfig(source: ConfigSource, features: readonly Feature[]): Promise<void> {
  const { installation } =
    typeof source === "object" ? parseConfig(source, features) : await loadConfig(source, features);
  const { name, namespace } = DEFAULT_INSTALLATION;
  if (installation.name === name && installation.namespace === namespace) return;
  const remedy = "Leave installation out of the Config: the chart sets it by itself.";
  throw new UsageError(`a local cluster runs only as ${name} in ${namespace}. ${remedy}`);
}

export async function configFileOf(
  source: ConfigSource,
  dir: string,
  features: readonly Feature[],
): Promise<string | undefined> {
  if (typeof source !== "object") return source;
  const file = join(dir, "state", "config.yaml");
  // Found as they would be from a Config in the working directory.
  const written = listOf(source.modules).map(String);
  const modules = (await Promise.all(written.map((module) => filesOf(module, "config.yaml")))).flat();
  const parsed = parseConfig(source, features);
  const located = features.flatMap((feature) => Object.entries(feature.locateFiles?.(parsed, ".") ?? {}));
  const changed = located.filter(([field, value]) => value !== fieldsOf(parsed)[field]);
  await writeFile(file, stringify({ ...source, ...Object.fromEntries(changed), modules }));
  return file;
}

/** Lets `audit` and `adopt` find the Config, as they do in a real cluster. */
export async function publishConfig(client: KubeClient, file: string | undefined): Promise<void> {
  const metadata = { namespace: DEFAULT_INSTALLATION.namespace, name: LOCAL_CONFIG.name };
  const text = file === undefined ? "kind: Config" : decodeText(await readFile(file));
  await client.apply(kinds.ConfigMap, { metadata, data: { [LOCAL_CONFIG.key]: text } }, FIELD_MANAGER);
}
