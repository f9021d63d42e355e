import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { installationOf, type Installation } from "../config/installation.ts";
import { loadConfig, writtenConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import type { Feature } from "../feature.ts";
import { deadOverrides } from "../ruleset/dead-overrides.ts";
import { loadRuleSet, proveRuleSet } from "../ruleset/load.ts";
import { rightsOf, type Rights } from "../ruleset/rights.ts";
import { messageOf, UsageError } from "../support/errors.ts";
import { fieldsOf, type Fields } from "../support/json.ts";
import { compile, MODULE_FILE, type Compiled } from "./compile.ts";
import { toYaml } from "./output.ts";
import { checkedSize } from "./size.ts";

/** What an installer needs to run a Config. */
export interface Bundle {
  /** The Config as it was written, but for its `modules`. */
  config: Fields;
  installation: Installation;
  /** The text of each file that goes beside the Config. */
  modules: Record<string, string>;
  rights: Rights;
  /** The bytes that it takes in a ConfigMap. */
  size: number;
  warnings: string[];
}

/** It rejects with a UsageError unless every rule acts on its probe. */
export async function bundleConfig(file: string, features: readonly Feature[]): Promise<Bundle> {
  const config = await loadConfig(file, features);
  const ruleSet = await provedRuleSet(config, features);

  const root = config.source?.unpackedIn ?? resolve(dirname(file));
  const compiled = config.modules.length > 0 ? await compile(config.modules, root) : undefined;
  const { featureFiles = [] } = ruleSet;
  const withModules: Fields = { ...(await asWritten(file, features)), modules: compiled ? [MODULE_FILE] : [] };
  const written = featureFiles.reduce((fields, files) => files.bundledConfig(fields), withModules);
  const others = Object.fromEntries(featureFiles.map(({ bundledAs, objects }) => [bundledAs, toYaml(...objects)]));
  const size = checkedSize(toYaml(written) + Object.values(others).join(""), compiled);
  const rights = rightsOf(ruleSet);
  const hasMoreRules = ruleSet.features.some((feature) => "ruleSource" in feature);
  if (compiled) await proveCompiled(compiled, config, features);
  return {
    config: written,
    installation: installationOf(config.installation),
    modules: { ...(compiled && { [MODULE_FILE]: compiled.code }), ...others },
    rights: { ...rights, lookups: [...rights.lookups, ...featureFiles.flatMap(({ lookups }) => lookups)] },
    size,
    warnings: [...(compiled?.warnings ?? []), ...deadOverrides(ruleSet.known, config, hasMoreRules)],
  };
}

async function provedRuleSet(config: Config, features: readonly Feature[]) {
  const ruleSet = await loadRuleSet(config, features);
  await proveRuleSet(ruleSet).finally(() => ruleSet.workers?.close());
  return ruleSet;
}

/** Loads the compiled module as a pod does, with nothing beside it, and tries each rule on its probe. */
async function proveCompiled({ code }: Compiled, config: Config, features: readonly Feature[]): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), "gatehouse-bundle-"));
  try {
    const module = join(dir, MODULE_FILE);
    await writeFile(module, code);
    await provedRuleSet({ ...config, modules: [module] }, features);
  } catch (error) {
    const cause = messageOf(error).replaceAll(`${dir}/`, "");
    const remedy = "A bundle holds only what is imported by a fixed name. Import data as JSON, and do not read files.";
    throw new UsageError(`the modules work where they are, but not once bundled: ${cause}\n${remedy}`, {
      cause: error,
    });
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** With no defaults filled in, so that those of a later release apply. */
async function asWritten(file: string, features: readonly Feature[]): Promise<Fields> {
  const { rules, ...rest } = fieldsOf(writtenConfig(await readFile(file), file, features).value);
  // Helm takes null to mean that a key is to be removed, and a rule that is only named would be lost.
  const named = Object.entries(fieldsOf(rules)).map(([name, settings]) => [name, settings ?? {}]);
  return named.length > 0 ? { ...rest, rules: Object.fromEntries(named) } : rest;
}
