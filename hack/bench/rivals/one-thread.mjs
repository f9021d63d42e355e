// `gatehouse serve`, but with the modules on the serving thread: what containment is measured against.
import { parseArgs } from "node:util";
import { FEATURES } from "../../../dist/cli/features.js";
import { loadConfig } from "../../../dist/config/load.js";
import * as gatehouse from "../../../dist/index.js";
import { connect } from "../../../dist/kube/client.js";
import { startWebhook } from "../../../dist/replica/replica.js";
import { tuneV8 } from "../../../dist/replica/v8.js";
import { fixturesOf } from "../../../dist/ruleset/load.js";
import { buildRuleSet } from "../../../dist/ruleset/rule-set.js";
import { createLogger } from "../../../dist/support/log.js";
import { ModuleLoader } from "../../../dist/workers/module-loader.js";

tuneV8();
const { values } = parseArgs({ strict: false });
const config = await loadConfig(values.config, FEATURES);
const loader = new ModuleLoader(gatehouse, {});
const rules = config.modules.flatMap((module) => loader.rulesIn(module));
await startWebhook({
  client: await connect({}),
  config,
  ruleSet: { ...buildRuleSet([], config, { rules }), features: [], fixtures: fixturesOf(FEATURES), files: [] },
  trustLimit: config.caches.trustLimit,
  log: createLogger("webhook", "one-thread"),
  name: "one-thread",
  host: values.host,
  port: Number(values.port),
  metricsPort: Number(values["metrics-port"]),
  drain: { quiet: 1, ceiling: 1 },
});
