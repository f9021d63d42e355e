import { FEATURES } from "../server/cli/features.ts";
import * as system from "../server/dev/system.ts";

/** The whole system, with the features that the command line hands in. */
export const startSystem = (options: Omit<system.SystemOptions, "features"> = {}) =>
  system.startSystem({ ...options, features: FEATURES });
