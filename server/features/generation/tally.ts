// What becomes known of a policy's work: metrics, the log, and a few Events on the policy.
import type { ControllerContext } from "../../controller/duty.ts";
import { recordEvent, type EventFields } from "../../controller/events.ts";
import { hasStatus } from "../../kube/client.ts";
import type { RawObject } from "../../kube/object.ts";
import { messageOf } from "../../support/errors.ts";
import { printable } from "../../support/text.ts";
import { HOUR, pause, SECOND } from "../../support/time.ts";
import type { Metrics } from "./metrics.ts";
import { Stale } from "./stale.ts";

export type Action = "Generated" | "Updated" | "Mutated" | "Deleted";

/** An Event for each object would double the writes, so one sums up this long. */
const SUMMARY_AFTER = 2 * SECOND;

/** The most warning Events in an hour, which is how long the API server keeps them. */
const MOST_WARNINGS = 25;

export class Tally {
  readonly #context: ControllerContext;
  readonly #metrics: Metrics;
  readonly #policy: RawObject;
  readonly #signal: AbortSignal;
  readonly #failing = new Set<string>();
  readonly #unreported = new Map<Action, { first: string; count: number }>();
  #warned = { since: -Infinity, messages: new Set<string>() };

  constructor(context: ControllerContext, metrics: Metrics, policy: RawObject, signal: AbortSignal) {
    this.#context = context;
    this.#metrics = metrics;
    this.#policy = policy;
    this.#signal = signal;
    const { name, namespace: tenant = "" } = policy.metadata ?? {};
    const source = () => ({ policy: `${name}:${policy.kind}`, tenant, failing: this.#failing.size });
    metrics.sources.add(source);
    signal.addEventListener("abort", () => metrics.sources.delete(source));
  }

  did(action: Action, what: string): void {
    this.#metrics.writes.inc({ action: action.toLowerCase() });
    const policy = this.#policy.metadata?.name;
    this.#context.log[action === "Deleted" ? "info" : "debug"]({ policy, object: what }, action.toLowerCase());
    const summary = this.#unreported.get(action) ?? { first: what, count: 0 };
    this.#unreported.set(action, summary);
    if (summary.count++ > 0) return;
    void pause(SUMMARY_AFTER, this.#signal).then(() => {
      this.#unreported.delete(action);
      const more = summary.count > 1 ? ` and ${summary.count - 1} more` : "";
      return this.#record({ type: "Normal", reason: action, message: `${action} ${summary.first}${more}.` });
    });
  }

  /** `work` counts as failing until it has `succeeded`. */
  failed(work: string, error: unknown): void {
    if (error instanceof Stale || hasStatus(error, 409)) return;
    this.#failing.add(work);
    this.warn("Failed", messageOf(error));
  }

  succeeded(work: string): void {
    this.#failing.delete(work);
  }

  warn(reason: string, message: string): void {
    if (performance.now() - this.#warned.since > HOUR) this.#warned = { since: performance.now(), messages: new Set() };
    const { messages } = this.#warned;
    if (messages.has(message) || messages.size === MOST_WARNINGS) return;
    messages.add(message);
    this.#context.log.warn(
      { policy: this.#policy.metadata?.name, reason, error: message },
      "a policy's work is not done",
    );
    void this.#record({ type: "Warning", reason, message: printable(message) });
  }

  async #record(fields: EventFields): Promise<void> {
    const { client, log } = this.#context;
    await recordEvent(client, this.#policy, { ...fields, occurrence: String(Date.now()) }, this.#signal).catch(
      (error: unknown) => log.debug({ error: messageOf(error) }, "could not record an Event"),
    );
  }
}
