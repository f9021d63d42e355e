import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { program } from "../programs/programs.ts";
import { run } from "../run.ts";

export const CHART = fileURLToPath(new URL("../../charts/gatehouse", import.meta.url));

export const HELM = program("helm");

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
