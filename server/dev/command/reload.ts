import { readdir } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { loadConfig } from "../../config/load.ts";
import type { Feature } from "../../feature.ts";
import { GateError } from "../../gate/gate.ts";
import { formatReport } from "../../gate/text.ts";
import { loadRuleSet } from "../../ruleset/load.ts";
import { messageOf } from "../../support/errors.ts";
import type { System } from "../system.ts";
import { FileWatcher } from "./file-watcher.ts";

export interface FollowedConfig {
  file: string;
  features: readonly Feature[];
  watcher: FileWatcher;
}

/** Starts to follow a Config, its modules and what they import. Call it before the system starts, to miss no save. */
export async function followConfig(file: string, features: readonly Feature[]): Promise<FollowedConfig> {
  const config = { file, features, watcher: new FileWatcher() };
  await followSources(config);
  return config;
}

/** Rolls the system out after each save, until the signal aborts. A later save cuts an unfinished rollout short. */
export async function reloadOnSave(
  system: System,
  config: FollowedConfig,
  say: (text: string) => void,
  signal: AbortSignal,
) {
  async function reload(superseded: AbortSignal) {
    try {
      await followSources(config);
      say(`${formatReport(await system.rollOut(superseded))}\nReloaded.`);
    } catch (error) {
      if (superseded.aborted) return;
      const outcome =
        error instanceof GateError
          ? "The new replicas are serving, but the gate failed."
          : "Not reloaded: the replicas from before are still serving.";
      say(`${messageOf(error)}\n${outcome} Save again to retry.`);
    }
  }

  let changed = await config.watcher.next(signal);
  while (changed.length > 0) {
    say(`\n${changed.map((file) => basename(file)).join(", ")} changed; reloading`);
    const superseded = new AbortController();
    const reloading = reload(superseded.signal);
    changed = await config.watcher.next(signal);
    superseded.abort();
    await reloading;
  }
}

async function followSources({ file, features, watcher }: FollowedConfig): Promise<void> {
  await watcher.follow([resolve(file)]);
  const config = await loadConfig(file, features);
  await watcher.follow(config.modules);
  try {
    await watcher.follow((await loadRuleSet(config, features)).files);
  } catch (error) {
    // A load that fails does not say what it would have imported, and the fix may be in any of those files.
    for (const module of config.modules) await watcher.follow(await scriptsIn(dirname(module)));
    throw error;
  }
}

async function scriptsIn(dir: string): Promise<string[]> {
  const names = await readdir(dir).catch(() => []);
  return names.filter((name) => /\.[cm]?[jt]s$/.test(name)).map((name) => join(dir, name));
}
