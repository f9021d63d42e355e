import { isDeepStrictEqual } from "node:util";
import type { Entry } from "../../entries/entry.ts";
import { parsePath, WILDCARD } from "../../entries/paths.ts";
import type { Webhook } from "../../probe/configurations.ts";
import { groupBy } from "../../support/collections.ts";
import { byName, resourceOf } from "./webhooks.ts";

export interface PlanInput {
  registered: Webhook[];
  /** The entries of each replica that has a say. With none, as in an outage, every entry stays. */
  offers: Entry[][];
  /** The paths of entries that cannot be added or changed, because they were refused or failed a probe. */
  blocked: ReadonlySet<string>;
}

/** What a webhook configuration should hold. */
export interface Plan {
  /** The registered webhooks that stay as they are. */
  kept: Webhook[];
  /** The entries to register as they are advertised. One may be registered already. */
  wanted: Entry[];
}

/** Plans each resource by itself, so that one stalls no other. */
export function planRegistration({ registered, offers, blocked }: PlanInput): Plan {
  if (offers.length === 0) return { kept: registered, wanted: [] };
  // By name where possible, since someone may have edited a registered webhook's rules.
  const resources = new Map(offers.flat().map(({ name, webhook }) => [name, resourceOf(webhook)]));
  const live = groupBy(registered, (webhook) => resources.get(webhook.name) ?? resourceOf(webhook));

  // A rule can move between a resource's entries and the wildcard's, and must not leave one before it joins the other.
  const stalled = new Set(offers.flat().flatMap(({ name, path }) => (blocked.has(path) ? [resources.get(name)] : [])));
  const mustWait = (resource: string) => (resource === WILDCARD ? stalled.size > 0 : stalled.has(WILDCARD));

  const plans = [...new Set([...resources.values(), ...live.keys()])].map((resource): Plan => {
    const inService = live.get(resource) ?? [];
    if (inService.length > 0 && mustWait(resource)) return { kept: inService, wanted: [] };
    const only = (entries: Entry[]) => byName(entries.filter(({ name }) => resources.get(name) === resource));
    return planResource({ registered: inService, offers: offers.map(only), blocked });
  });
  return { kept: plans.flatMap(({ kept }) => kept), wanted: plans.flatMap(({ wanted }) => wanted) };
}

function planResource({ registered, offers, blocked }: PlanInput): Plan {
  const isFree = ({ path }: Entry) => !blocked.has(path);
  const [first = []] = offers;
  const isOfferedByAll = (entry: Entry) => offers.every((entries) => entries.some((other) => areEqual(entry, other)));

  // All of a resource's entries change in one write, or a rule that moves between two would be in neither.
  const agreed = offers.every((entries) => entries.length === first.length) && first.every(isOfferedByAll);
  if (agreed && first.every(isFree)) return { kept: [], wanted: first };

  // Until then those in service cover every rule, since a replica runs all its rules on another rule set's path.
  if (registered.length > 0) {
    const isNew = ({ name }: Entry) => !registered.some((webhook) => webhook.name === name);
    const addsOwn = (entry: Entry) => isNew(entry) && parsePath(entry.path)?.rule !== undefined;
    return { kept: registered, wanted: first.filter((one) => addsOwn(one) && isOfferedByAll(one) && isFree(one)) };
  }

  // With none in service, any replica's entries are better than none, and the safest are those that fail closed.
  if (offers.some((entries) => entries.length === 0)) return { kept: [], wanted: [] };
  const failsClosed = (entries: Entry[]) => entries.every(({ webhook }) => webhook.failurePolicy === "Fail");
  return { kept: [], wanted: (offers.find(failsClosed) ?? first).filter(isFree) };
}

const areEqual = (a: Entry, b: Entry) => a.path === b.path && isDeepStrictEqual(a.webhook, b.webhook);
