import { TIMEOUT_SECONDS } from "../../../entries/webhook-settings.ts";
import type { WatchContext, WatchedState } from "../../../feature.ts";
import { SECOND } from "../../../support/time.ts";
import { DomainWaiter } from "./before-refusal.ts";
import { Caches } from "./caches.ts";
import { LiveDomains } from "./live-domains.ts";
import { LiveState } from "./live-state.ts";

/** How much of a review's time may go on waiting for a Domain. The rules need the rest, to decide again. */
const WAIT_SHARE = 0.95;

/** What a replica keeps for the hostname rules. */
export function watchForReplica(context: WatchContext): WatchedState {
  const caches = new Caches(context);
  const liveDomains = new LiveDomains(context.client);
  const waiter = new DomainWaiter(caches, liveDomains, context.budget);
  const liveState = new LiveState(context, caches, liveDomains);

  return {
    value: caches.state,
    caches: [caches.claims, caches.domains],
    readLive: (request, deadline) => liveState.readFor(request, deadline),
    async beforeRefusal(violations, { namespace }, deadline) {
      const awaited = violations.filter(({ mode, awaitsDomain }) => awaitsDomain && mode !== "audit");
      if (awaited.length === 0 || !namespace) return false;
      // The rules may have read the state at any time since the review arrived.
      const readAt = performance.now() - TIMEOUT_SECONDS * SECOND;
      const names = new Set(awaited.flatMap(({ awaitsDomain = [] }) => awaitsDomain));
      const wait = deadline.share(WAIT_SHARE);
      try {
        await waiter.waitFor(namespace, [...names], wait);
      } catch (error) {
        if (awaited.some(({ mode }) => mode === "enforce")) throw error;
      } finally {
        wait.release();
      }
      return caches.hasChangedSince(readAt);
    },
  };
}
