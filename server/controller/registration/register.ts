import { PROVED_ANNOTATION } from "../../config/installation.ts";
import type { Entry } from "../../entries/entry.ts";
import { digestOf } from "../../entries/paths.ts";
import { asPlainCall } from "../../entries/plain-call.ts";
import { sentinelEntry, sentinelName } from "../../entries/sentinel.ts";
import { NO_TOKEN } from "../../entries/token.ts";
import { phaseOf, type Configuration, type Webhook } from "../../probe/configurations.ts";
import { TOKENS_ANNOTATION } from "../../probe/tokens.ts";
import type { ControllerContext } from "../duty.ts";
import { holds, InvalidWebhooks, writeContent } from "./configurations.ts";
import { entriesPastSizeLimit, whyUnsafe } from "./limits.ts";
import { planRegistration } from "./plan.ts";
import { reportPlainCall, reportRefusal } from "./refusals.ts";
import { expressionRecord, EXPRESSIONS_ANNOTATION, recordedExpressions } from "./selectors.ts";
import type { Survey } from "./survey.ts";
import { carrying, planTokens } from "./tokens.ts";
import { areSame, byName, ownWebhooks, reconnected, toWebhook, type Connection } from "./webhooks.ts";

export interface Registration {
  connection: Connection;
  /** Without one, the entries stay, and only their connection is brought up to date. */
  survey?: Survey;
  /** The rule set to record as proved, if every entry can be registered. */
  ruleSet?: string;
  /** A token from before this time may have been seen by a tenant. */
  exposedAt?: number;
}

export interface Outcome {
  written: boolean;
  /** What the configuration holds now, with the paths as they are advertised. */
  webhooks: Webhook[];
  /** An entry failed a probe, which may pass in a moment. */
  unproved: boolean;
  /** An entry was refused, which lasts until its rule changes. */
  refused: boolean;
  /** In how many milliseconds a token must be replaced or dropped. */
  dueIn: number;
}

/** Brings one configuration as far as it can go: whenever an entry turns out to be blocked, it plans again. */
export async function register(
  context: ControllerContext,
  configuration: Configuration,
  { connection, survey, ruleSet, exposedAt }: Registration,
  signal: AbortSignal,
): Promise<Outcome> {
  const { client, config, installation, log } = context;
  const phase = phaseOf(configuration);
  const live = new Map(ownWebhooks(configuration).map((webhook) => [webhook.name, carrying(NO_TOKEN, webhook)]));
  const recorded = recordedExpressions(configuration);
  const advertisements = survey?.offers ?? [];
  const offers = advertisements.map(({ entries }) => entries.filter((entry) => entry.phase === phase));
  const registered = [...live.values()].filter(({ name }) => offers.length === 0 || name !== sentinelName(phase));

  const [probed, unproved, refused, plain] = [
    new Set<string>(),
    new Set<string>(),
    new Set<string>(),
    new Set<string>(),
  ];
  const asRegistered = (entry: Entry) => (plain.has(entry.path) ? asPlainCall(entry) : entry);
  const render = (entry: Entry) => toWebhook(asRegistered(entry), connection, live.get(entry.name), recorded);
  const isNew = (entry: Entry) => !areSame([live.get(entry.name) ?? []].flat(), [render(entry)]);

  /** An entry whose conditions are at fault does without them, so that its rules are enforced all the same. */
  async function giveWay(entry: Entry, reason: string, isForConditions: boolean) {
    const canDoWithout = isForConditions && !plain.has(entry.path) && asPlainCall(entry) !== entry;
    (canDoWithout ? plain : refused).add(entry.path);
    await (canDoWithout ? reportPlainCall : reportRefusal)(context, entry, reason, signal);
  }

  /** Whether all of the entries are safe and proved. */
  async function check(entries: Entry[]): Promise<boolean> {
    for (const entry of entries) {
      const reason = whyUnsafe(entry, installation);
      if (reason) await giveWay(entry, reason, false);
    }
    const unprobed = entries.filter((entry) => !refused.has(entry.path) && !probed.has(entry.path) && isNew(entry));
    for (const { path } of unprobed) probed.add(path);
    for (const path of (await survey?.unproved(unprobed)) ?? []) unproved.add(path);
    return entries.every(({ path }) => !refused.has(path) && !unproved.has(path));
  }

  for (;;) {
    const blocked = new Set([...unproved, ...refused]);
    const { kept, wanted } = planRegistration({ registered, offers, blocked });
    if (!(await check(wanted))) continue;
    const withConditions = wanted.filter(({ path }) => !plain.has(path));
    for (const entry of entriesPastSizeLimit(withConditions, [...kept, ...wanted.map(render)])) {
      await giveWay(entry, "the configuration would not fit in etcd", true);
    }

    const webhooks = byName([...kept.map((webhook) => reconnected(webhook, connection)), ...wanted.map(render)]);
    if (advertisements.some(({ revisions }) => revisions)) {
      webhooks.push(render(sentinelEntry(phase, digestOf(webhooks.map(identityOf)))));
    }
    const { settleTime } = config.certificates;
    const tokens = planTokens(configuration, { offers: advertisements, now: Date.now(), settleTime, exposedAt });
    const annotations = {
      [TOKENS_ANNOTATION]: tokens.record && JSON.stringify(tokens.record),
      [EXPRESSIONS_ANNOTATION]: expressionRecord(recorded, wanted, webhooks),
      [PROVED_ANNOTATION]: (blocked.size === 0 && ruleSet) || configuration.metadata?.annotations?.[PROVED_ANNOTATION],
    };
    const outcome = { webhooks, unproved: unproved.size > 0, refused: refused.size > 0, dueIn: tokens.dueIn };
    const content = { webhooks: webhooks.map((webhook) => carrying(tokens.token, webhook)), annotations };
    if (holds(configuration, content)) return { ...outcome, written: false };
    try {
      await writeContent(client, configuration, content, signal);
      log.info({ phase, entries: webhooks.map(({ name }) => name) }, "registered");
      return { ...outcome, written: true };
    } catch (error) {
      if (!(error instanceof InvalidWebhooks)) throw error;
      const invalid = wanted.filter(({ name }) => error.reasons.has(name));
      if (invalid.length === 0) throw error;
      for (const entry of invalid) {
        const reason = error.reasons.get(entry.name) ?? "";
        await giveWay(entry, `the API server refused its ${reason}`, reason.startsWith("matchConditions"));
      }
    }
  }
}

/** All that decides which writes reach which rules, in a form that a round trip through the API server keeps. */
function identityOf({ name, clientConfig, failurePolicy, matchConditions = [] }: Webhook): unknown {
  const conditions = byName(matchConditions).map(({ expression }) => expression);
  return [name, clientConfig.service?.path, failurePolicy, conditions];
}
