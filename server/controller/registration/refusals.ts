import type { Entry } from "../../entries/entry.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Configuration } from "../../probe/configurations.ts";
import { messageOf } from "../../support/errors.ts";
import { printable, truncate } from "../../support/text.ts";
import type { ControllerContext } from "../duty.ts";
import { recordServiceEvent } from "../events.ts";
import { InvalidWebhooks, replaceContent } from "./configurations.ts";
import { resourceOf, webhookFor, type Connection } from "./webhooks.ts";

export interface Refusal {
  entry: string;
  /** Unknown for a replica of the first release, whose entries carry the rule's name in their own. */
  rules: string[] | undefined;
  reason: string;
}

/** A shared entry joins the expressions of many rules. A dry run of their own entries shows whose is at fault. */
export async function rulesAtFault(
  client: KubeClient,
  configuration: Configuration,
  refused: Entry,
  perRule: Entry[],
  connection: Connection,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  const suspects = perRule.filter(
    ({ rules, webhook }) =>
      resourceOf(webhook) === resourceOf(refused.webhook) && rules?.some((rule) => refused.rules?.includes(rule)),
  );
  if (suspects.length < 2) return refused.rules;
  try {
    const webhooks = suspects.map((entry) => webhookFor(entry, connection));
    await replaceContent(client, configuration, { webhooks }, { signal, dryRun: "All" });
    return refused.rules;
  } catch (error) {
    if (!(error instanceof InvalidWebhooks)) throw error;
    return suspects.filter(({ name }) => error.reasons.has(name)).flatMap(({ rules }) => rules ?? []);
  }
}

/** Never throws for want of an Event, since the other entries are still to be registered. */
export async function reportRefusal(
  context: ControllerContext,
  { entry, rules = [], reason }: Refusal,
  signal: AbortSignal,
): Promise<void> {
  const { log } = context;
  log.error({ entry, rules, reason: truncate(reason, 2000) }, "an entry cannot be registered");
  const names = rules.map((rule) => `rule "${rule}"`).join(", ") || "the rule";
  const message = printable(`Mend ${names} and roll out again. Entry ${entry} cannot be registered: ${reason}`);
  await recordServiceEvent(context, { type: "Warning", reason: "EntryRefused", message, occurrence: "" }, signal).catch(
    (error: unknown) => log.warn({ error: messageOf(error) }, "could not record an Event"),
  );
}
