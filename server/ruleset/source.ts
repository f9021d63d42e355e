import type { Config } from "../config/schema.ts";
import type { KubeClient } from "../kube/client.ts";
import type { Logger } from "../support/log.ts";
import type { CurrentRuleSet } from "./current.ts";

/** Keeps some of a replica's rules in step with objects of the cluster. */
export interface RuleSource {
  /** Until the signal aborts. It never rejects. */
  run(signal: AbortSignal): Promise<void>;
  /** A replica that starts is not ready while this is true. */
  isLoading(): boolean;
}

export interface RuleSourceContext {
  client: KubeClient;
  config: Config;
  log: Logger;
  current: Pick<CurrentRuleSet, "set" | "delete">;
  /** Set where the rules run on a user's own machine, from which nothing found in a cluster may call a URL. */
  isLocal?: true;
}
