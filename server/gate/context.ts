import type { KubeClient } from "../kube/client.ts";
import { withDeadline } from "../support/time.ts";
import type { Connections } from "./connection.ts";

export interface ApiServer {
  /** Its column in the report. */
  name: string;
  client: KubeClient;
}

export interface RoundSettings {
  client: KubeClient;
  /** The longest that any one step may take, in milliseconds. */
  patience: number;
  signal: AbortSignal | undefined;
}

export interface RoundContext extends RoundSettings {
  apiServers: ApiServer[];
  connections: Connections;
}

/** Runs one step of a round, within the round's patience. */
export function step<T>({ patience, signal }: RoundSettings, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return withDeadline(patience, signal, work);
}
