export const HAND_OFF_REASONS = ["stale", "api-server", "requests", "bytes", "event-loop", "expired"] as const;
export type HandOffReason = (typeof HAND_OFF_REASONS)[number];

/** This replica should not answer, and another can. The API server sends the call again at once, up to ten times. */
export class HandOff extends Error {
  readonly reason: HandOffReason;

  constructor(reason: HandOffReason, message: string) {
    super(message);
    this.reason = reason;
  }
}

const REMEMBERED_REVIEWS = 10_000;

/** Counts how often each recent review was handed off. The API server sends it again under the same uid. */
export class HandOffCount {
  readonly #counts = new Map<string, number>();

  /** Counts one more and returns true, unless the review has had `most` already. */
  take(uid: string, most: number): boolean {
    const key = uid.slice(0, 36);
    const count = this.#counts.get(key) ?? 0;
    if (count >= most) return false;
    if (this.#counts.size >= REMEMBERED_REVIEWS) this.#counts.clear();
    this.#counts.set(key, count + 1);
    return true;
  }
}
