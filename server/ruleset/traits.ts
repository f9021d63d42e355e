import type { Traits } from "../engine/active-rule.ts";

/** The rules of the core and of the features, which every installation has. */
export const BUILT_IN: Traits = {
  conditions: "advisory",
  plainPath: true,
  needsRights: false,
  getsCopies: false,
  watchesUser: false,
  once: false,
  // Their own matchConditions already leave such updates out.
  housekeeping: "none",
};

export const LIBRARY: Traits = {
  ...BUILT_IN,
  conditions: "api-server",
  plainPath: false,
  needsRights: true,
  housekeeping: "any",
};

export const MODULE: Traits = { ...LIBRARY, getsCopies: true, watchesUser: true, housekeeping: "finalizing" };
