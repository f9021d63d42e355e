import { PROVED_ANNOTATION } from "../../config/installation.ts";
import type { Entry } from "../../entries/entry.ts";
import { phaseOf, type Configuration } from "../../probe/configurations.ts";
import type { Layout } from "../../probe/layout.ts";
import type { ControllerContext } from "../duty.ts";
import { holds, InvalidWebhooks, writeContent } from "./configurations.ts";
import { dangerOf } from "./limits.ts";
import { planRegistration, type Offer } from "./plan.ts";
import { reportRefusal, rulesAtFault } from "./refusals.ts";
import { expressionRecord, EXPRESSIONS_ANNOTATION, recordedExpressions } from "./selectors.ts";
import type { Survey } from "./survey.ts";
import { areSame, byName, ownWebhooks, reconnected, webhookFor, type Connection } from "./webhooks.ts";

export interface Registration {
  connection: Connection;
  /** Without one, the entries stay, and only their connection is brought up to date. */
  survey?: Survey;
  layout?: Layout;
  /** The rule set to record as proved, if every entry can be registered. */
  ruleSet?: string;
}

export interface Outcome {
  written: boolean;
  /** An entry failed a probe, which may pass in a moment. */
  unproved: boolean;
  /** An entry was refused, which lasts until its rule changes. */
  refused: boolean;
}

/** Brings one configuration as far as it can go: whenever an entry turns out to be blocked, it plans again. */
export async function register(
  context: ControllerContext,
  configuration: Configuration,
  { connection, survey, layout = "entries", ruleSet }: Registration,
  signal: AbortSignal,
): Promise<Outcome> {
  const { client, installation, log } = context;
  const phase = phaseOf(configuration);
  const registered = ownWebhooks(configuration);
  const live = new Map(registered.map((webhook) => [webhook.name, webhook]));
  const recorded = recordedExpressions(configuration);
  const inPhase = (entries: Entry[] = []) => entries.filter((entry) => entry.phase === phase);
  const offers = [...(survey?.advertisements.values() ?? [])].map(({ entries, sharedEntries }): Offer => ({
    entries: inPhase(entries),
    sharedEntries: inPhase(sharedEntries),
  }));

  const [probed, unproved, refused] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const outcome = (written: boolean) => ({ written, unproved: unproved.size > 0, refused: refused.size > 0 });
  const render = (entry: Entry) => webhookFor(entry, connection, live.get(entry.name), recorded);
  const isNew = (entry: Entry) => !areSame([live.get(entry.name) ?? []].flat(), [render(entry)]);

  async function refuse(entry: Entry, reason: string, rules = entry.rules) {
    refused.add(entry.path);
    await reportRefusal(context, { entry: entry.name, rules, reason }, signal);
  }

  /** Whether all of the entries are safe and proved. */
  async function check(entries: Entry[]): Promise<boolean> {
    for (const entry of entries) {
      const danger = dangerOf(entry, installation);
      if (danger) await refuse(entry, danger);
    }
    const unprobed = entries.filter((entry) => !refused.has(entry.path) && !probed.has(entry.path) && isNew(entry));
    for (const { path } of unprobed) probed.add(path);
    for (const path of (await survey?.unproved(unprobed)) ?? []) unproved.add(path);
    return entries.every(({ path }) => !refused.has(path) && !unproved.has(path));
  }

  for (;;) {
    const blocked = new Set([...unproved, ...refused]);
    const { kept, wanted } = planRegistration({ registered, offers, layout, blocked });
    if (!(await check(wanted))) continue;

    const webhooks = byName([...kept.map((webhook) => reconnected(webhook, connection)), ...wanted.map(render)]);
    const annotations = {
      [EXPRESSIONS_ANNOTATION]: expressionRecord(recorded, wanted, webhooks),
      [PROVED_ANNOTATION]: (blocked.size === 0 && ruleSet) || configuration.metadata?.annotations?.[PROVED_ANNOTATION],
    };
    if (holds(configuration, { webhooks, annotations })) return outcome(false);
    try {
      await writeContent(client, configuration, { webhooks, annotations }, signal);
      log.info({ phase, entries: webhooks.map(({ name }) => name) }, "registered");
      return outcome(true);
    } catch (error) {
      if (!(error instanceof InvalidWebhooks)) throw error;
      const invalid = wanted.filter(({ name }) => error.reasons.has(name));
      if (invalid.length === 0) throw error;
      for (const entry of invalid) {
        const rules = await rulesAtFault(client, configuration, entry, offers[0]?.entries ?? [], connection, signal);
        await refuse(entry, `the API server refused its ${error.reasons.get(entry.name)}`, rules);
      }
    }
  }
}
