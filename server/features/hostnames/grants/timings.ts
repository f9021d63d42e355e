import type { Config } from "../../../config/schema.ts";
import { DAY, MINUTE, SECOND } from "../../../support/time.ts";

/** The API server's default --request-timeout. A write that was admitted is stored within it, or never. */
const LONGEST_REQUEST = MINUTE;

/** For clocks that run at different rates, and a write that etcd commits as its caller gives up. */
const MARGIN = 5 * SECOND;

/** Milliseconds, unless the name says otherwise. */
export function defaultTimings(config: Config) {
  return {
    /** A replica may admit from a cache as old as the trust limit, and the write may take its time after that. */
    grace: config.caches.trustLimit + LONGEST_REQUEST + MARGIN,
    /** Replicas hold a route for about this long while its Domain is undecided. After it, the Domain says why. */
    slowLookup: 3 * SECOND,
    /** A record made along with its Domain shows in seconds; a cached "no such name" lasts minutes. */
    firstRetry: 2 * SECOND,
    longestRetry: 5 * MINUTE,
    recheckInterval: DAY,
  };
}

export type Timings = ReturnType<typeof defaultTimings>;
