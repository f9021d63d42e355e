import { execFile } from "node:child_process";
import { CLI } from "../../dev/supervisor/processes.ts";
import type { KubectlResult } from "../../dev/tools/kubectl.ts";

/** Runs the compiled command against one cluster. */
export function gatehouseGate({ kubeconfig }: { kubeconfig: string }, ...flags: string[]): Promise<KubectlResult> {
  return new Promise((resolve) => {
    execFile(process.execPath, [CLI, "gate", "--kubeconfig", kubeconfig, ...flags], (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code) : 0, stdout, stderr }),
    );
  });
}
