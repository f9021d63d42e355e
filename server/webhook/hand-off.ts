export type HandOffReason = "stale" | "api-server" | "requests" | "bytes" | "event-loop" | "expired";

/** This replica should not answer, and another can. The API server sends the call again at once, up to ten times. */
export class HandOff extends Error {
  readonly reason: HandOffReason;

  constructor(reason: HandOffReason, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** Without `Connection: close`, the retry would come straight back on the same connection. */
export const HAND_OFF_HEADERS = { "retry-after": "0", connection: "close" };
