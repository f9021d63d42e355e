import type { KubeClient } from "../kube/client.ts";
import { withDeadline } from "../support/time.ts";

export interface ApiServer {
  /** Its column in the report. */
  name: string;
  client: KubeClient;
}

export interface RoundContext {
  client: KubeClient;
  apiServers: ApiServer[];
  /** The longest that any one step may take, in milliseconds. */
  patience: number;
  signal: AbortSignal | undefined;
}

/** Runs one step of a round, within the round's patience. */
export function step<T>(
  { patience, signal }: Pick<RoundContext, "patience" | "signal">,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return withDeadline(patience, signal, work);
}
