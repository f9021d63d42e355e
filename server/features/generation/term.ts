import type { ControllerContext } from "../../controller/duty.ts";
import type { StoredPolicies } from "../policies/cluster/stored.ts";
import type { Board } from "./board.ts";
import type { Metrics } from "./metrics.ts";
import type { Moment, RuleRecord } from "./records.ts";

/** What a leader has read before it runs any background rule. */
export interface Term {
  context: ControllerContext;
  metrics: Metrics;
  stored: StoredPolicies;
  records: Map<string, RuleRecord>;
  firstStart: Moment;
  board: Board;
}
