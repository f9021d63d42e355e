import { expect, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { emptyDecision } from "../engine/decision.ts";
import { respond } from "../engine/response.ts";
import { answerAs } from "./reinvocation.ts";

async function podEntries(settings) {
  const { entries } = await loadRuleSet(parseConfig({ rules: { "default-resources": settings } }));
  return entries
    .filter(({ name }) => name.startsWith("pods."))
    .map(({ name, webhook }) => [name, webhook.failurePolicy, JSON.stringify(webhook).includes("default-resources")])
    .toSorted(([a], [b]) => a.localeCompare(b));
}

test("a mutator that can be skipped is tried first with no skipIf, and checked last with it", async () => {
  expect(await podEntries({})).toEqual([
    ["pods.final-check.validate.gatehouse.dev", "Fail", true],
    ["pods.first-try.mutate.gatehouse.dev", "Ignore", false],
    ["pods.shared.mutate.gatehouse.dev", "Fail", true],
  ]);
});

test("a mutator that fails open is never skipped", async () => {
  expect(await podEntries({ onError: "admit" })).toEqual([["pods.fail-open.mutate.gatehouse.dev", "Ignore", false]]);
});

test("a mutator's failure is left to the next entry on the first try, and fails the final check", () => {
  const patch = [{ op: "add", path: "/a", value: 1 }];
  const failed = { ...emptyDecision({}), patch, failures: [{ rule: "slow", mode: "enforce", reason: "late" }] };
  expect(respond("1", answerAs("first-try", failed))).toEqual({ uid: "1", allowed: true });
  expect(respond("1", answerAs("final-check", failed))).toMatchObject({ allowed: false, status: { code: 500 } });
});
