import { setMaxListeners } from "node:events";
import { pino } from "pino";
import type { Config } from "../config/schema.ts";
import type { KubeClient } from "../kube/client.ts";
import { distinctLookups } from "../rules/lookups.ts";
import { UsageError } from "../support/errors.ts";
import { fieldsOf, textOf } from "../support/json.ts";
import { pause, SECOND } from "../support/time.ts";
import { CurrentRuleSet } from "./current.ts";
import type { LoadedRuleSet } from "./load.ts";

const LOAD_TIMEOUT = 20 * SECOND;
const POLL_INTERVAL = 10;

/** For a command: the rule set with the rules that a replica would take from the cluster now. */
export async function withStoredRules(base: LoadedRuleSet, config: Config, client: KubeClient): Promise<LoadedRuleSet> {
  let lastError = "the API server is slow";
  const write = (line: string) => void (lastError = textOf(fieldsOf(JSON.parse(line))["error"]) ?? lastError);
  const current = new CurrentRuleSet(base, config, async () => () => {});
  const context = { client, config, current, log: pino({ level: "warn" }, { write }), isLocal: true } as const;
  const sources = base.features.flatMap((feature) => feature.ruleSource?.(context) ?? []);

  const reading = new AbortController();
  setMaxListeners(0, reading.signal);
  const running = Promise.all(sources.map((source) => source.run(reading.signal)));
  try {
    for (const until = performance.now() + LOAD_TIMEOUT; sources.some((source) => source.isLoading());) {
      if (performance.now() > until) throw new UsageError(`cannot read the cluster's policies: ${lastError}`);
      await pause(POLL_INTERVAL);
    }
  } finally {
    reading.abort();
    await running;
  }
  const { value } = current;
  return { ...value, lookups: distinctLookups(value.rules.flatMap(({ lookups }) => lookups)) };
}
