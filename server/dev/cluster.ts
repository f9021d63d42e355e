import type { ConfigInput } from "../config/schema.ts";
import type { Feature } from "../feature.ts";
import { UsageError } from "../support/errors.ts";
import { crdsFrom, type CrdSource } from "./install/crds.ts";
import { startSystem } from "./system.ts";
import type { Kubectl } from "./tools/kubectl.ts";

export interface ClusterOptions {
  /** The path of a Config file, or its content, whose modules are then found from the working directory. */
  config?: string | ConfigInput;
  /** Files, folders or kustomizations that hold CRDs, or the CRDs themselves. */
  crds?: CrdSource | readonly CrdSource[];
  /** One unless given. */
  replicas?: number;
}

export interface Cluster {
  /** The path of an administrator's kubeconfig. */
  kubeconfig: string;
  /** Runs kubectl on this cluster, and resolves whatever its exit code. */
  kubectl: Kubectl;
  /** Ends every process and removes every file. */
  stop: () => Promise<void>;
}

export async function startCluster(options: ClusterOptions, features: readonly Feature[]): Promise<Cluster> {
  const { config, replicas = 1 } = options;
  if (!Number.isInteger(replicas) || replicas < 1) {
    throw new UsageError(`replicas is ${JSON.stringify(replicas)}. Give a whole number, 1 or more.`);
  }
  const crds = await crdsFrom(options.crds ?? []);
  const { kubeconfig, kubectl, stop } = await startSystem({ features, config, crds, replicas, controllers: 1 });
  return { kubeconfig, kubectl, stop };
}
