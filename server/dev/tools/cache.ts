// Finds programs, and keeps those that were downloaded in the user's cache.
import { accessSync, constants } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { messageOf } from "../../support/errors.ts";
import { MINUTE } from "../../support/time.ts";

/** Enough for about 200 MB of packages at 3 Mbit/s. */
export const DOWNLOAD_TIMEOUT = 10 * MINUTE;

export interface Source {
  name: string;
  /** Downloads into an empty folder, and returns the folder below it that holds the programs. */
  fetchInto(dir: string): Promise<string>;
}

export function cacheDir(env: NodeJS.ProcessEnv, name: string): string {
  return join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "gatehouse", name);
}

export const foldersOnPath = (env: NodeJS.ProcessEnv) => (env.PATH ?? "").split(delimiter).filter(Boolean);

export function findProgram(name: string, dirs: string[]): string | undefined {
  return dirs.map((dir) => resolve(dir, name)).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Puts the programs in `cache`, from the first source that works. Returns why each source before it failed. */
export async function installPrograms(
  names: readonly string[],
  sources: Source[],
  cache: string,
  progress: (message: string) => void,
): Promise<string[]> {
  const failures = [];
  for (const source of sources) {
    progress(`Installing ${names.join(", ")} from ${source.name} into ${cache}`);
    try {
      await installFrom(source, names, cache);
      break;
    } catch (error) {
      failures.push(`${source.name}: ${messageOf(error)}`);
    }
  }
  return failures;
}

/** Each program enters the cache by one rename, so processes that install at the same time need no lock. */
async function installFrom(source: Source, names: readonly string[], cache: string): Promise<void> {
  await mkdir(cache, { recursive: true });
  const staging = await mkdtemp(join(cache, "staging-"));
  try {
    const fetched = await source.fetchInto(staging);
    for (const name of names) {
      const program = findProgram(name, [fetched]);
      if (!program) throw new Error(`the download has no executable ${name}`);
      await rename(program, join(cache, name));
    }
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
