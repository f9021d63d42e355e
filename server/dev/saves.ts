import { readFile } from "node:fs/promises";
import { loadConfig } from "../config/load.ts";
import { pause } from "../support/time.ts";

/** Longer than an editor takes between emptying a file and filling it, and too short to notice. */
const POLL_INTERVAL = 200;

/** The contents of the Config and of its modules. Comparing them works however an editor replaces a file. */
export async function snapshot(configFile: string): Promise<string> {
  const config = await loadConfig(configFile).catch(() => undefined);
  const files = [configFile, ...(config?.modules ?? [])];
  return JSON.stringify(await Promise.all(files.map((file) => readFile(file, "utf8").catch(() => null))));
}

/** Calls `onSave` whenever the files differ from the last snapshot and have come to rest, one call at a time. */
export async function followSaves(configFile: string, since: string, onSave: () => Promise<void>, signal: AbortSignal) {
  let handled = since;
  let previous = since;
  while (!signal.aborted) {
    const current = await snapshot(configFile);
    if (current !== handled && current === previous) {
      handled = current;
      await onSave();
    }
    previous = current;
    await pause(POLL_INTERVAL, signal);
  }
}
