import { fileURLToPath } from "node:url";
import { newLog, type Program } from "../child.ts";
import type { ServiceAccount } from "../control-plane/control-plane.ts";
import { LOOPBACK, reservePort } from "../ports.ts";
import { Supervisor } from "./supervisor.ts";

/** The compiled command line, whether this file runs from server/ or from dist/. */
export const CLI = fileURLToPath(new URL("../../../dist/cli/main.js", import.meta.url));

/** The forwarder follows readiness within 100 ms, where kube-proxy may need seconds, so a drain can be shorter. */
const DRAIN_QUIET = "2s";

export interface ProcessOptions {
  dir: string;
  account: ServiceAccount;
  configFile?: string;
  /** The process's ports stay reserved until this aborts. */
  signal: AbortSignal;
}

export type ReplicaProcess = Supervisor & { port: number };

export async function replicaProcess(name: string, options: ProcessOptions): Promise<ReplicaProcess> {
  const port = await reservePort(options.signal);
  const args = ["serve", `--port=${port}`, `--drain-quiet=${DRAIN_QUIET}`];
  return Object.assign(await gatehouseProcess(name, args, options), { port });
}

export function controllerProcess(name: string, options: ProcessOptions): Promise<Supervisor> {
  return gatehouseProcess(name, ["controller"], options);
}

async function gatehouseProcess(name: string, args: string[], { dir, account, configFile, signal }: ProcessOptions) {
  const metricsPort = await reservePort(signal);
  const config = configFile ? [`--config=${configFile}`] : [];
  const program: Program = {
    name,
    command: process.execPath,
    args: [CLI, ...args, ...config, `--name=${name}`, `--host=${LOOPBACK}`, `--metrics-port=${metricsPort}`],
    // The user's KUBECONFIG would win over the service account, and lead the child to the user's cluster.
    env: { ...process.env, ...account.env, KUBECONFIG: undefined },
    log: newLog(dir, name),
  };
  return new Supervisor(program, metricsPort);
}
