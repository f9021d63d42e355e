import { isDeepStrictEqual } from "node:util";
import type { Entry } from "../../entries/entry.ts";
import type { Webhook } from "../../probe/configurations.ts";
import type { Layout } from "../../probe/layout.ts";
import { groupBy } from "../../support/collections.ts";
import { isShared, isSharedPath } from "./layout.ts";
import { byName, resourceOf } from "./webhooks.ts";

/** What one ready replica serves in one phase. */
export type Offer = Record<Layout, Entry[]>;

export interface PlanInput {
  registered: Webhook[];
  /** One for each ready replica. With none, as in an outage, every entry stays. */
  offers: Offer[];
  layout: Layout;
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

/** Plans each resource by itself, since a rule can move only between entries of one resource. */
export function planRegistration({ registered, offers, layout, blocked }: PlanInput): Plan {
  if (offers.length === 0) return { kept: registered, wanted: [] };
  const offered = offers.flatMap(({ entries, sharedEntries }) => [...entries, ...sharedEntries]);
  // By name where possible, since someone may have edited a registered webhook's rules.
  const resources = new Map(offered.map(({ name, webhook }) => [name, resourceOf(webhook)]));
  const live = groupBy(registered, (webhook) => resources.get(webhook.name) ?? resourceOf(webhook));

  const plans = [...new Set([...resources.values(), ...live.keys()])].map((resource) => {
    const only = (entries: Entry[]) => entries.filter(({ name }) => resources.get(name) === resource);
    return planResource({
      registered: live.get(resource) ?? [],
      offers: offers.map((offer) => ({ entries: only(offer.entries), sharedEntries: only(offer.sharedEntries) })),
      layout,
      blocked,
    });
  });
  return { kept: plans.flatMap(({ kept }) => kept), wanted: plans.flatMap(({ wanted }) => wanted) };
}

function planResource({ registered, offers, layout, blocked }: PlanInput): Plan {
  if (layout === "sharedEntries") {
    const versions = offers.map(({ sharedEntries }) => byName(sharedEntries));
    const [first = []] = versions;
    // All of a resource's entries change in one write, or a rule that moves between two would be in neither.
    const agreed = allEqual(versions.map((entries) => entries.map(({ path, webhook }) => [path, webhook])));
    if (agreed && !first.some(({ path }) => blocked.has(path))) return { kept: [], wanted: first };

    // Until then those in service cover every rule, since a replica runs all its rules on another version's path.
    if (registered.some(isShared)) {
      const own = versions.map((entries) => entries.filter(({ path }) => !isSharedPath(path)));
      const { wanted } = planEachEntry(registered, own, blocked);
      return { kept: without(registered, wanted), wanted };
    }
  }
  const perRule = offers.map(({ entries }) => entries);
  return planEachEntry(registered, perRule, blocked);
}

/** Adds what every replica offers, and removes what none does. */
function planEachEntry(registered: Webhook[], offers: Entry[][], blocked: ReadonlySet<string>): Plan {
  const versions = groupBy(offers.flat(), ({ name }) => name);
  const isRegistered = ({ name }: Entry) => registered.some((webhook) => webhook.name === name);

  const common = [...versions.values()].flatMap((all) => {
    if (all.length < offers.length || !allEqual(all.map(({ path }) => path))) return [];
    // In a rollout, old and new replicas differ. The entry changes once, when they agree again.
    if (isRegistered(all[0]) && !allEqual(all.map(({ webhook }) => webhook))) return [];
    return [all.find(({ webhook }) => webhook.failurePolicy === "Fail") ?? all[0]];
  });
  const wanted = common.filter(({ path }) => !blocked.has(path));

  // An entry that nobody offers may be all that covers a rule whose own entry cannot be added yet.
  const isIncomplete = common.some((entry) => blocked.has(entry.path) && !isRegistered(entry));
  return { kept: without(registered, wanted).filter(({ name }) => isIncomplete || versions.has(name)), wanted };
}

function without(webhooks: Webhook[], entries: Entry[]): Webhook[] {
  return webhooks.filter(({ name }) => !entries.some((entry) => entry.name === name));
}

function allEqual(values: unknown[]): boolean {
  return values.every((value) => isDeepStrictEqual(value, values[0]));
}
