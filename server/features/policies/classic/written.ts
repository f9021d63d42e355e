import type { Named } from "../cel/schemas.ts";
import type { Action } from "./actions.ts";
import type { Placement } from "./autogen.ts";
import type { ExceptionSpec, Rule } from "./schema.ts";

/** The parts of a policy that a rule's skip is made from. */
export interface WrittenInClassic {
  language: "classic";
  rule: Rule;
  placement: Placement;
  action: Action;
  exceptions: ExceptionSpec[];
  matchConditions: readonly Named[];
}
