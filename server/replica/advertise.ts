// What a replica tells the controller and the gate about its rules.
import { once } from "node:events";
import { CHANGES_PATH, ENTRIES_PATH, type Advertisement } from "../entries/entry.ts";
import type { CurrentRuleSet } from "../ruleset/current.ts";
import { fieldsOf } from "../support/json.ts";
import { enforces } from "./readiness.ts";
import type { Listener } from "./transport/listener.ts";

export interface AdvertiseOptions {
  replica: string;
  current: CurrentRuleSet;
  /** Whether a feature changes the rules while the replica serves. */
  canChange: boolean;
  degraded(): Advertisement["degraded"];
}

export function addAdvertisement({ app }: Listener, options: AdvertiseOptions): void {
  const { replica, current, canChange } = options;

  app.get(ENTRIES_PATH, (): Advertisement => {
    const { hash, entries } = current.value;
    // The gate fails while one of these is degraded, and a tenant's object must not be able to cause that.
    const proved = current.value.rules.filter(({ probe }) => !probe.isPlaceholder);
    const enforcing = [...new Set(proved.filter(enforces).map(({ name }) => name))];
    const revisions = [...current.revisions].map(([id, { generation, rules, remark }]) => {
      return { id, generation, rules: [...new Set(rules.map(({ name }) => name))], remark };
    });
    const changing = canChange && { version: current.version, revisions };
    return { replica, ruleSet: hash, entries, degraded: options.degraded(), enforcing, takesToken: true, ...changing };
  });

  app.get(CHANGES_PATH, async ({ query }, reply) => {
    const { raw } = reply.hijack();
    const left = new AbortController();
    raw.on("close", () => left.abort());
    // At once, since a connection that has been sent nothing is soon closed.
    raw.writeHead(200, { "content-type": "application/json", connection: "close" }).flushHeaders();
    if (fieldsOf(query)["since"] === current.version) await once(current, "change", left).catch(() => {});
    raw.end(JSON.stringify({ version: current.version }));
  });
}
