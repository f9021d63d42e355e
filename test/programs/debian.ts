import { execFile } from "node:child_process";
import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { DOWNLOAD_TIMEOUT, findProgram, foldersOnPath, type Source } from "../../server/dev/tools/cache.ts";

/** Each of these packages of Debian or Ubuntu. It is only unpacked, with lists of its own, and so needs no root. */
export function debianSources(packages: string[], env: NodeJS.ProcessEnv): Source[] {
  const apt = findProgram("apt-get", foldersOnPath(env));
  if (!apt) return [];
  return packages.map((name) => ({
    name: `the Debian package ${name}`,
    async fetchInto(cwd) {
      const run = (program: string, ...args: string[]) =>
        promisify(execFile)(program, args, { cwd, env, timeout: DOWNLOAD_TIMEOUT });
      const ownLists = ["-qq", "-o", `Dir::State::Lists=${join(cwd, "lists")}`, "-o", `Dir::Cache=${cwd}`];
      await mkdir(join(cwd, "lists", "partial"), { recursive: true });
      await run(apt, ...ownLists, "update");
      await run(apt, ...ownLists, "download", name);
      for (const file of await readdir(cwd)) if (file.endsWith(".deb")) await run("dpkg-deb", "--extract", file, ".");
      return join(cwd, "usr", "bin");
    },
  }));
}
