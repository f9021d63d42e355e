// Tells the operator of an entry that could not be registered as it was advertised.
import type { Entry } from "../../entries/entry.ts";
import { messageOf } from "../../support/errors.ts";
import { printable, truncate } from "../../support/text.ts";
import type { ControllerContext } from "../duty.ts";
import { recordServiceEvent } from "../events.ts";

export function reportRefusal(context: ControllerContext, entry: Entry, reason: string, signal: AbortSignal) {
  context.log.error({ entry: entry.name, rules: entry.rules, reason }, "an entry cannot be registered");
  const message = `Mend ${namesOf(entry)} and roll out again. Entry ${entry.name} cannot be registered: ${reason}`;
  return record(context, "EntryRefused", message, signal);
}

export function reportPlainCall(context: ControllerContext, entry: Entry, reason: string, signal: AbortSignal) {
  context.log.warn({ entry: entry.name, rules: entry.rules, reason }, "an entry is registered without its conditions");
  const message =
    `Entry ${entry.name} is called for every write, also in an outage, because ${reason}. ` +
    `Mend the skipIf or matchConditions of ${namesOf(entry)}.`;
  return record(context, "ConditionsRefused", message, signal);
}

const namesOf = ({ rules }: Entry) => truncate(rules.map((rule) => `rule "${rule}"`).join(", "), 300);

/** Never throws for want of an Event, since the other entries are still to be registered. */
async function record(context: ControllerContext, reason: string, message: string, signal: AbortSignal) {
  const event = { type: "Warning", reason, message: printable(message), occurrence: "" } as const;
  await recordServiceEvent(context, event, signal).catch((error: unknown) =>
    context.log.warn({ error: messageOf(error) }, "could not record an Event"),
  );
}
