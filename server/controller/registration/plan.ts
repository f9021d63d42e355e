import { isDeepStrictEqual } from "node:util";
import type { Entry } from "../../admission/entry.ts";
import { areSame, byName, reconnected, webhookFor, type Connection, type Webhook } from "./webhooks.ts";

export interface Plan {
  /** The registered webhooks that stay. */
  kept: Webhook[];
  /** Each adds a webhook or replaces a kept one, once every ready replica has answered its probe. */
  proposed: Webhook[];
}

/** `offers` holds the entries of each ready replica, for one phase. With none, as in an outage, every entry stays. */
export function planRegistration(registered: Webhook[], offers: Entry[][], connection: Connection): Plan {
  const offered = (name: string) => offers.flatMap((entries) => entries.find((entry) => entry.name === name) ?? []);
  const kept = registered
    .filter(({ name }) => offers.length === 0 || offered(name).length > 0)
    .map((webhook) => reconnected(webhook, connection));

  const proposed = (offers[0] ?? []).flatMap((first) => {
    const versions = offered(first.name);
    if (versions.length < offers.length || versions.some(({ path }) => path !== first.path)) return [];
    const live = kept.find(({ name }) => name === first.name);
    const strictest = versions.find(({ webhook }) => webhook.failurePolicy === "Fail") ?? first;
    const wanted = webhookFor(strictest, connection, live);
    if (!live) return [wanted];
    // In a rollout, old and new replicas differ. The entry changes once, when they agree again.
    const agreed = versions.every(({ webhook }) => isDeepStrictEqual(webhook, first.webhook));
    return agreed && !areSame([live], [wanted]) ? [wanted] : [];
  });
  return { kept, proposed };
}

export function withProven(kept: Webhook[], proven: Webhook[]): Webhook[] {
  return byName([...kept.filter(({ name }) => !proven.some((webhook) => webhook.name === name)), ...proven]);
}
