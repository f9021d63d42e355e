import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { Deadline } from "../engine/deadline.ts";
import { probeRequest } from "../entries/evidence.ts";
import { CurrentRuleSet } from "../ruleset/current.ts";
import { MINUTE } from "../support/time.ts";
import { decideForOutsider } from "./outsider.ts";

test("a module gives an outsider no verdict, since what it reads in its worker cannot be seen", async () => {
  const modules = [fileURLToPath(new URL("../../test/modules/asks-outside.ts", import.meta.url))];
  const config = parseConfig({ modules, rules: { "asks-outside": { url: "data:," } } });
  const ruleSet = await loadRuleSet(config);
  const deadline = new Deadline(MINUTE);
  onTestFinished(() => (deadline.release(), ruleSet.workers.close()));

  const path = [...ruleSet.paths.values()].find(({ entry }) => entry.rules.includes("asks-outside"));
  const received = { request: probeRequest(path.entry.probe), deadline };
  const current = new CurrentRuleSet(ruleSet, config);
  await expect(decideForOutsider(path, received, current)).rejects.toMatchObject({ statusCode: 401 });
});
