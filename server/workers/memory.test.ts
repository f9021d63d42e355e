import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { scratchDir } from "../../test/scratch.ts";
import { admit } from "../offline/admit.ts";
import { stateOf } from "../rules/state.ts";
import { MIB } from "../support/bytes.ts";
import { allowances, totalLimitFor } from "./memory-guard.ts";

test.for([
  [128, 512, 256],
  [128, 0, 256],
  [128, 300, 150],
  [1024, 4096, 2048],
  [400, 512, 400],
])("with %i MiB for each worker in a pod of %i, all together get %i", ([each, pod, total]) => {
  expect(totalLimitFor(each, pod * MIB)).toBe(total);
});

test("only the largest worker is held to what the others leave", () => {
  expect(allowances([90, 110, 100], 128, 256)).toEqual([128, 66, 128]);
});

test("a worker within its own limit is stopped when all together pass theirs", async () => {
  const file = join(scratchDir(), "hoard.ts");
  writeFileSync(
    file,
    `import { defineRule, kinds } from "gatehouse";
    export default defineRule({
      name: "hoard", match: [kinds.ConfigMap], probe: { object: { apiVersion: "v1", kind: "ConfigMap" } },
      validate() { for (;;); },
    });
    // In each worker, the spare too. Pages that are never written take no memory.
    globalThis.hoard = Buffer.allocUnsafeSlow(90 * 2 ** 20);`,
  );
  const ruleSet = await loadRuleSet(parseConfig({ modules: [file], workers: { timeBudget: "200ms" } }));
  onTestFinished(() => ruleSet.workers.close());
  const reason = new Promise((resolve) =>
    ruleSet.workers.on("incident", (incident) => incident.cause !== "stall" && resolve(incident.reason)),
  );
  ruleSet.workers.keepWarm();

  // The stall gives the rule a third worker.
  await admit(ruleSet, { operation: "CREATE", user: {}, object: { apiVersion: "v1", kind: "ConfigMap" } }, stateOf([]));
  expect(await reason).toContain("together used more than 256Mi");
});
