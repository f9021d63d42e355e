// `npm run bench -- huge` measures these writes at 3 MiB. This checks, on smaller ones, that each is decided.
import { expect, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../../test/config.ts";
import { Filler, HUGE_WRITES } from "../../../test/library/huge.ts";
import { MOST_VIOLATIONS } from "../../api.ts";
import { admit } from "../../offline/admit.ts";
import { LIBRARY_RULES } from "./rules/index.ts";

test("every rule has huge writes", () => {
  expect(Object.keys(HUGE_WRITES)).toEqual(expect.arrayContaining(LIBRARY_RULES.map(({ name }) => name)));
});

test.for(Object.keys(HUGE_WRITES))("%s decides each, and keeps a bounded number of violations", async (name) => {
  const { options, writes } = HUGE_WRITES[name];
  const config = { rules: { [name]: { ...options, mode: "enforce" } }, domains: { unclaimed: "Deny" } };
  const loaded = await loadRuleSet(parseConfig(config));
  const ruleSet = { ...loaded, rules: loaded.rules.filter((rule) => rule.name === name) };
  for (const [part, make] of Object.entries(writes)) {
    const made = make(new Filler(60_000));
    const object = { ...made, metadata: { ...made.metadata, namespace: "shop" } };
    const write = { operation: "CREATE", user: {}, object };
    const { failures, violations } = await admit(ruleSet, write, loaded.fixtures.stateOf([]), { checkSkipIf: false });
    expect(failures, part).toEqual([]);
    expect(violations.length, part).toBeLessThanOrEqual(MOST_VIOLATIONS + 1);
  }
});
