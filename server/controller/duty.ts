import type { Registry } from "prom-client";
import type { Installation } from "../config/installation.ts";
import type { Config } from "../config/schema.ts";
import type { Remark } from "../entries/entry.ts";
import type { KubeClient } from "../kube/client.ts";
import type { Logger } from "../support/log.ts";

export interface ControllerContext {
  client: KubeClient;
  config: Config;
  installation: Installation;
  log: Logger;
  registry: Registry;
  identity: string;
}

/** What has become of the rules that a feature changes while the replicas serve. */
export interface RulesInForce {
  /** By the id of their object: the revisions that every ready replica runs, and every API server calls. */
  generations: ReadonlyMap<string, number>;
  /** By the same ids: what the replicas say of those revisions. */
  remarks: ReadonlyMap<string, Remark>;
  /** The rules that cannot work on some replica. */
  degraded: readonly { rule: string; reason: string }[];
}

/**
 * Work that only the leader does. It runs once for each term of leadership, until the signal aborts.
 * A factory `(context) => Duty` makes it once per process, so that its metrics register once.
 */
export type Duty = (signal: AbortSignal) => Promise<void>;
