import { spawnSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { run } from "../run.ts";

export const CHART = fileURLToPath(new URL("../../charts/gatehouse", import.meta.url));

/** Where hack/e2e-tools installs it. */
const CACHED = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "gatehouse/helm/bin/helm");

export const HELM = process.env.HELM || ["helm", CACHED].find((program) => !spawnSync(program, ["version"]).error);
if (!HELM) process.stderr.write("SKIPPED: the tests that need Helm. Put helm on PATH, or name it in HELM.\n");

/** Resolves whatever the exit code. Helm gets an empty home, so it sees no cluster but the one that it is given. */
export async function helm(args: string[], { kubeconfig }: { kubeconfig?: string } = {}) {
  if (!HELM) throw new Error("Helm is missing. Put helm on PATH, or name it in HELM.");
  const home = await mkdtemp(join(tmpdir(), "gatehouse-helm-"));
  try {
    const env = { PATH: process.env.PATH, HOME: home, KUBECONFIG: kubeconfig ?? join(home, "no-kubeconfig") };
    return await run(HELM, args, { env, maxBuffer: Infinity });
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}
