import { SECOND } from "../support/time.ts";

export const HAND_OFF_REASONS = ["stale", "api-server", "requests", "bytes", "event-loop", "expired"] as const;
export type HandOffReason = (typeof HAND_OFF_REASONS)[number];

/** How long to wait for a live read: half of a review's budget, which leaves the rest for another replica. */
export const PATIENCE = 2 * SECOND;

/** Marks a lookup that failed through no fault of the rule, and that another replica may manage. */
export const CUT_OFF = "this replica cannot read from the API server";

/** This replica should not answer, and another can. The API server sends the call again at once, up to ten times. */
export class HandOff extends Error {
  readonly reason: HandOffReason;

  constructor(reason: HandOffReason, message: string) {
    super(message);
    this.reason = reason;
  }
}
