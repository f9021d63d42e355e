import type { Config } from "../config/schema.ts";
import type { ActiveRule } from "../engine/active-rule.ts";
import type { AdmissionRequest } from "../kube/admission-review.ts";
import type { KubeClient } from "../kube/client.ts";
import type { Logger } from "../support/log.ts";
import type { CurrentRuleSet } from "./current.ts";

/** Keeps some of a replica's rules in step with objects of the cluster. */
export interface RuleSource {
  /** Until the signal aborts. It never rejects. */
  run(signal: AbortSignal): Promise<void>;
  /** A replica that starts is not ready while this is true. */
  isLoading(): boolean;
  readonly outbox?: RequestKeeper;
}

/** Where the leader fetches what a `RequestKeeper` has. */
export const CARRIED_PATH = "/carried";

/** Keeps the requests that the leader must hear of, since a replica writes nothing. */
export interface RequestKeeper {
  /** Is told of each request that the API server sent, once the path's rules have decided it. */
  hear(request: AdmissionRequest, rules: readonly ActiveRule[], isAllowed: boolean): void;
  /** JSON for that leader, which has finished with the requests whose ids are given. */
  collect(leader: string, done: readonly string[]): string;
}

export interface RuleSourceContext {
  client: KubeClient;
  config: Config;
  log: Logger;
  current: Pick<CurrentRuleSet, "set" | "delete">;
  /** Set where the rules run on a user's own machine, from which nothing found in a cluster may call a URL. */
  isLocal?: true;
}
