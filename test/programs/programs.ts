// The programs that tests run besides Kubernetes' own. To add one, add its line to PROGRAMS.
import { cacheDir, findProgram, foldersOnPath } from "../../server/dev/tools/cache.ts";

/** The package that has a program. The program must be one file that needs nothing else of its package. */
export type Package = { conda: string } | { debian: string[] };

export const PROGRAMS = {
  cosign: { conda: "cosign=3" },
  crane: { conda: "crane" },
  "docker-registry": { debian: ["docker-registry"] },
  helm: { conda: "kubernetes-helm=4" },
  kyverno: { conda: "kyverno-cli=1.17" },
  opa: { conda: "opa" },
  prometheus: { conda: "prometheus" },
  // conda-forge's Prometheus comes without it. Debian gave it a package of its own after version 12.
  promtool: { debian: ["promtool", "prometheus"] },
} satisfies Record<string, Package>;

export type ProgramName = keyof typeof PROGRAMS;

/** Named for the package and its version, so that a change of either installs afresh. */
export function cacheOf(from: Package, env: NodeJS.ProcessEnv): string {
  return cacheDir(env, `programs/${"conda" in from ? from.conda.replace(/=+/, "-") : from.debian[0]}`);
}

const variableOf = (name: string) => name.toUpperCase().replaceAll("-", "_");

/** The variable with the program's name in capitals comes first, then PATH, then the cache. */
export function locate(name: string, from: Package, env: NodeJS.ProcessEnv): string | undefined {
  return env[variableOf(name)] || findProgram(name, [...foldersOnPath(env), cacheOf(from, env)]);
}

/** For `describe.skipIf(!HELM)`. It says so if the program is missing. */
export function program(name: ProgramName): string | undefined {
  const found = locate(name, PROGRAMS[name], process.env);
  const remedy = `Install micromamba, put ${name} on PATH, or name it in ${variableOf(name)}.`;
  if (!found) process.stderr.write(`SKIPPED: the tests that need ${name}. ${remedy}\n`);
  return found;
}
