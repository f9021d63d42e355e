import { execFile, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** The commits of the releases so far. */
export const FIRST_RELEASE = "4dd8765";
export const RELEASE = "69ae45e";

/** The root of today's package. */
export const TODAY = fileURLToPath(new URL("../../", import.meta.url));

const run = promisify(execFile);

/** False in a shallow clone, or outside one. */
export function hasHistory(): boolean {
  return spawnSync("git", ["cat-file", "-e", `${FIRST_RELEASE}^{commit}`], { cwd: TODAY }).status === 0;
}

/** The root of a release, built from git with its own lock file, and kept in the user's cache. */
export async function buildRelease(commit = RELEASE): Promise<string> {
  const cache = join(process.env["XDG_CACHE_HOME"] || join(homedir(), ".cache"), "gatehouse");
  const root = join(cache, `release-${commit}`);
  if (existsSync(root)) return root;

  await mkdir(cache, { recursive: true });
  const cwd = await mkdtemp(`${root}-`);
  try {
    await run("git", ["archive", `--output=${join(cwd, "source.tar")}`, commit], { cwd: TODAY });
    await run("tar", ["-xf", "source.tar"], { cwd });
    await run("npm", ["ci", "--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit"], { cwd });
    await run("npm", ["run", "build"], { cwd });
    // One rename, so that a build that is cut short is never used. Of two at once, either will do.
    await rename(cwd, root).catch((error: unknown) => existsSync(root) || Promise.reject(error));
    return root;
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
