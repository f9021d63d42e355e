// Compares what came of a suite with its `results`.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { keyOf, splitApiVersion, titleOf, type RawObject } from "../../../kube/object.ts";
import { diffOf } from "../../../offline/diff.ts";
import { isClassic } from "../kinds.ts";
import { objectsOf } from "../offline/files.ts";
import type { Judgement, Policy } from "../policy.ts";
import { differencesIn, type Difference } from "./background.ts";
import { beside, readBeside, readDocuments } from "./documents.ts";
import { inNamespace, tidy } from "./objects.ts";
import type { Judged, Outcome } from "./outcomes.ts";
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
const GRAVEST_FIRST = ["fail", "error", "pass", "skip"];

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

  /** Undefined if no rule matches it. */
  const gravestOf = ({ judgements }: Outcome): Judged | undefined => {
    const own = judgements.filter(
      ({ policy, rule }) => policies.includes(policy) && (!expected.rule || !hasRule || isRule(rule)),
    );
    return GRAVEST_FIRST.flatMap((one) => own.filter(({ judgement }) => judgement.result === one))[0];
  };

  const groups = selectorsOf(expected).map(({ name, fits }) => ({
    name,
    named: outcomes.filter(({ resource }) => fits(resource)),
  }));
  // Kyverno then checks every resource, as suites that name the generated object rely on. It holds none to `fail`.
  const isAboutAll = expected.result !== "fail" && groups.every(({ named }) => named.length === 0);
  for (const { name } of groups.filter(({ named }) => named.length === 0)) {
    say("warning", `there is no resource ${name}, so ${isAboutAll ? "all are checked" : "nothing was checked"}`);
  }

  for (const { named } of isAboutAll ? [{ named: outcomes.filter(gravestOf) }] : groups) {
    // Kyverno goes by the name alone, so a test's `kind` may be wrong.
    const judged = named.filter(gravestOf);
    const ofKind = judged.filter(({ resource }) => resource.kind === expected.kind);
    for (const outcome of [ofKind, judged].find(({ length }) => length > 0) ?? named) {
      const found = await remarksOn({ ...expected, result: wanted }, gravestOf(outcome), suite, file);
      for (const { level, text, diff } of found) say(level, `${titleOf(outcome.resource)}: ${text}`, diff);
    }
  }
  return remarks;
}

/** Kyverno passes a result that it cannot check, and suites rely on that. So those are only warnings. */
async function remarksOn(
  expected: Expectation,
  judged: Judged | undefined,
  suite: Suite,
  file: string,
): Promise<Remark[]> {
  const { result, patchedResources } = expected;
  const passed: Remark[] = [{ level: "passed", text: result }];
  const warning = (text: string): Remark[] => [{ level: "warning", text }];
  if (!judged) return result === "skip" ? passed : warning("the policy does not match it, so nothing was checked");

  const { judgement, policy, rule } = judged;
  const differences =
    (await differencesIn(expected, judgement, suite.served, file)) ??
    (await patchDifferences(expected, judged, suite, file));
  if (!differences) return warning(`it is not in ${patchedResources}, so nothing was checked`);
  // Suites expect `fail` to say that an object must not come out as the file has it.
  if (result === "fail" && differences.length > 0 && !expected.isMutatingPolicy) return passed;
  if (judgement.result !== result) {
    const text = [`expected ${result}, but got ${judgement.result}`, messageOf(judgement)].filter(Boolean).join(": ");
    const isRefusal = result === "fail" && judgement.result === "error" && isClassic(policy);
    // Kyverno checks only what is generated.
    const generatesNothing = rule.background?.does === "generate" && judgement.result !== "pass";
    return [{ level: isRefusal || generatesNothing ? "warning" : "failed", text }];
  }
  return differences.length > 0 ? differences.map((one) => ({ level: "failed", ...one })) : passed;
}

/** Undefined if the file lacks the object. */
async function patchDifferences(
  { patchedResources }: Expectation,
  { patched }: Judged,
  suite: Suite,
  file: string,
): Promise<Difference[] | undefined> {
  if (!patchedResources) return [];
  const wanted = await patchedIn(file, patchedResources, patched as RawObject, suite);
  if (wanted === undefined) return undefined;
  const [before = {}, after = {}] = [wanted, patched].map(tidy) as RawObject[];
  return isDeepStrictEqual(before, after)
    ? []
    : [{ text: `it differs from ${patchedResources}:`, diff: diffOf(before, after) }];
}

function policiesFor(expected: Expectation, suite: Suite): Policy[] {
  const all = suite.policies.map(({ policy }) => policy);
  const exact = all.filter((it) => keyOf(it) === expected.policy && it.namespace);
  // Kyverno goes by the name alone, so a test's namespace may be wrong.
  const named = exact.length > 0 ? exact : all.filter(({ name }) => name === expected.policy.split("/").at(-1));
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

async function patchedIn(file: string, path: string, patched: RawObject, { served, payload }: Suite): Promise<unknown> {
  if (payload && !patched.kind) return (await readDocuments(beside(file, path), z.unknown()))[0].value;
  const all = objectsOf(await readBeside(file, [path])).map((object) => inNamespace(object, served));
  return all.find((object) => titleOf(object) === titleOf(patched));
}
