// Compares what came of a suite with its `results`.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { keyOf, splitApiVersion, type RawObject } from "../../../kube/object.ts";
import { diffOf } from "../../../offline/diff.ts";
import { isClassic } from "../kinds.ts";
import { objectsOf, readManifests } from "../offline/files.ts";
import type { Judgement, Policy } from "../policy.ts";
import { differencesIn } from "./background.ts";
import { beside, readDocuments } from "./documents.ts";
import { inNamespace, tidy, titleOf } from "./objects.ts";
import type { Outcome } from "./outcomes.ts";
import { KIND_FLAGS, type Expectation } from "./schemas.ts";
import type { Suite } from "./suite.ts";
import { isRuleNamed } from "./values.ts";

/** What one expectation came to, on one resource. */
export interface Remark {
  level: "passed" | "failed" | "warning";
  text: string;
  diff?: string[];
}

export function messageOf(judgement: Judgement): string {
  if (judgement.result === "fail") return judgement.findings[0]?.message ?? "";
  return judgement.result === "error" ? judgement.reason : "";
}

/** Of a policy's rules, the first of these that any gives is the policy's result. */
const GRAVEST_FIRST = ["fail", "error", "pass", "skip", "unmatched"];

export async function compare(expected: Expectation, outcomes: Outcome[], suite: Suite, file: string) {
  const policies = policiesFor(expected, suite);
  if (policies.length === 0) return [{ level: "failed", text: `there is no policy ${expected.policy}` } as Remark];

  const remarks: Remark[] = [];
  const say = (level: Remark["level"], text: string, diff?: string[]) =>
    remarks.push({ level, text: `${expected.policy}: ${text}`, diff });
  const isRule = ({ name }: { name: string }) => isRuleNamed(expected.rule ?? "", name);
  const hasRule = policies.some(({ rules, background }) =>
    [...rules.flatMap((rule) => rule.parts ?? rule), ...background].some(isRule),
  );
  if (expected.rule && !hasRule) {
    const isUnchecked = policies.every(isClassic);
    const upshot = isUnchecked ? "nothing was checked" : "the whole policy's result counts";
    say("warning", `there is no rule ${expected.rule}, so ${upshot}`);
    if (isUnchecked) return remarks;
  }

  // Kyverno reports a failure as a warning if the policy is not scored.
  const isScored = ({ policy, object }: Suite["policies"][number]) =>
    !policies.includes(policy) || object.metadata?.annotations?.["policies.kyverno.io/scored"] !== "false";
  const asScored = expected.result === "warn" && !suite.policies.every(isScored) ? "fail" : expected.result;
  // To Kyverno, an object that a policy would not delete has failed.
  const deletes = policies.some(({ background }) => background.some((rule) => rule.background.does === "delete"));
  const wanted = deletes && asScored === "fail" ? "skip" : asScored;

  const judgementOf = ({ judgements }: Outcome): Judgement => {
    const own = judgements.filter(
      ({ policy, rule }) => policies.includes(policy) && (!expected.rule || !hasRule || isRule(rule)),
    );
    const all = own.map(({ judgement }) => judgement);
    return GRAVEST_FIRST.flatMap((one) => all.filter(({ result }) => result === one))[0] ?? { result: "unmatched" };
  };
  const isJudged = (outcome: Outcome) => judgementOf(outcome).result !== "unmatched";

  for (const { name, fits } of selectorsOf(expected)) {
    const named = outcomes.filter(({ resource }) => fits(resource));
    if (named.length === 0) say("warning", `there is no resource ${name}, so nothing was checked`);
    // Kyverno goes by the name alone, so a test's `kind` may be wrong.
    const judged = named.filter(isJudged);
    const ofKind = judged.filter(({ resource }) => resource.kind === expected.kind);
    for (const outcome of [ofKind, judged].find(({ length }) => length > 0) ?? named) {
      const differences =
        wanted === "pass" ? await differencesIn(expected, judgementOf(outcome), suite.served, file) : undefined;
      if (differences) {
        for (const { text, diff } of differences) say("failed", `${titleOf(outcome.resource)}: ${text}`, diff);
        if (differences.length === 0) say("passed", `${titleOf(outcome.resource)}: pass`);
        continue;
      }
      const { patchedResources } = expected;
      const patched = patchedResources && (await patchedIn(beside(file, patchedResources), outcome, suite));
      const { level, text, diff } = remarkOn(
        { ...expected, result: wanted },
        judgementOf(outcome),
        outcome.patched,
        patched,
      );
      say(level, `${titleOf(outcome.resource)}: ${text}`, diff);
    }
  }
  return remarks;
}

/** Kyverno passes a result that it cannot check, and suites rely on that. So those are only warnings. */
function remarkOn(
  { result, patchedResources }: Expectation,
  judgement: Judgement,
  actual: unknown,
  wanted: unknown,
): Remark {
  if (judgement.result === "unmatched") {
    if (result === "skip") return { level: "passed", text: result };
    return { level: "warning", text: "the policy does not match it, so nothing was checked" };
  }
  if (patchedResources && wanted === undefined) {
    return { level: "warning", text: `it is not in ${patchedResources}, so nothing was checked` };
  }
  if (judgement.result !== result) {
    const parts = [`expected ${result}, but got ${judgement.result}`, messageOf(judgement)];
    return { level: "failed", text: parts.filter(Boolean).join(": ") };
  }
  const [before = {}, after = {}] = [wanted, actual].map(tidy) as RawObject[];
  if (!patchedResources || isDeepStrictEqual(before, after)) return { level: "passed", text: result };
  return { level: "failed", text: `it differs from ${patchedResources}:`, diff: diffOf(before, after) };
}

function policiesFor(expected: Expectation, suite: Suite): Policy[] {
  const named = suite.policies
    .map(({ policy }) => policy)
    .filter((it) => [it.name, keyOf(it)].includes(expected.policy));
  const ofKind = named.filter(({ kind }) => KIND_FLAGS.some((flag) => expected[flag] && kind.endsWith(flag.slice(2))));
  return ofKind.length > 0 ? ofKind : named;
}

/** An expectation that names no resource is about them all. */
function selectorsOf({ resources, resourceSpecs }: Expectation) {
  const byName = resources.map((name) => ({
    name,
    fits: ({ metadata }: RawObject) => [metadata?.name, keyOf({ namespace: "default", ...metadata })].includes(name),
  }));
  const bySpec = resourceSpecs.map((wanted) => ({
    name: keyOf(wanted),
    fits({ apiVersion = "", kind, metadata }: RawObject) {
      const own: Record<string, unknown> = { ...splitApiVersion(apiVersion), kind, ...metadata };
      return Object.entries(wanted).every(
        ([field, value]) => !value || field === "subresource" || own[field] === value,
      );
    },
  }));
  return byName.length + bySpec.length > 0 ? [...byName, ...bySpec] : [{ name: "at all", fits: () => true }];
}

async function patchedIn(file: string, { resource, patched }: Outcome, { served }: Suite): Promise<unknown> {
  if (!resource.kind) return (await readDocuments(file, z.unknown()))[0].value;
  const all = objectsOf(await readManifests([file])).map((object) => inNamespace(object, served));
  return all.find((object) => titleOf(object) === titleOf(patched as RawObject));
}
