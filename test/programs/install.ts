import { installPrograms } from "../../server/dev/tools/cache.ts";
import { condaSources } from "../../server/dev/tools/conda.ts";
import { debianSources } from "./debian.ts";
import { cacheOf, locate, PROGRAMS, type Package } from "./programs.ts";

/** One that cannot be installed is only reported, since the other tests can still run. */
export async function installMissing(
  programs: Record<string, Package>,
  env: NodeJS.ProcessEnv,
  say: (message: string) => void,
): Promise<void> {
  for (const [name, from] of Object.entries(programs)) {
    if (locate(name, from, env)) continue;
    const sources = "conda" in from ? condaSources([from.conda], env) : debianSources(from.debian, env);
    const failures = await installPrograms([name], sources, cacheOf(from, env), say);
    if (locate(name, from, env)) continue;
    const noClient = `it needs ${"conda" in from ? "micromamba, mamba or conda" : "apt-get"} on PATH`;
    say(`Cannot install ${name}: ${failures.join("\n") || noClient}`);
  }
}

/** Vitest's global setup. */
export const setup = () => installMissing(PROGRAMS, process.env, console.error);
