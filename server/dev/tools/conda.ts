import { execFile } from "node:child_process";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { DOWNLOAD_TIMEOUT, findProgram, foldersOnPath, type Source } from "./cache.ts";

const CLIENTS = ["micromamba", "mamba", "conda"];

/** These packages of conda-forge, through each client that is on PATH. */
export function condaSources(packages: string[], env: NodeJS.ProcessEnv): Source[] {
  return CLIENTS.flatMap((name) => findProgram(name, foldersOnPath(env)) ?? []).map((client) => ({
    name: `conda-forge with ${basename(client)}`,
    async fetchInto(dir) {
      const prefix = join(dir, "prefix");
      const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel=conda-forge"];
      await promisify(execFile)(client, [...args, ...packages], { env, timeout: DOWNLOAD_TIMEOUT });
      return join(prefix, "bin");
    },
  }));
}
