// Says what the engine would do with a write. It asks the engine's own code, and decides nothing itself.
import { isExempt, type Config } from "../config/schema.ts";
import type { ActiveRule, Review, Variant } from "../engine/active-rule.ts";
import { Deadline } from "../engine/deadline.ts";
import { exceptionsIn, hasExpired, isWellFormed } from "../engine/exception.ts";
import { meets } from "../engine/match-conditions.ts";
import { Scope } from "../engine/scope.ts";
import { resourceName } from "../kube/object.ts";
import { rulesReachedBy } from "../offline/admit.ts";
import type { State } from "../rules/state.ts";
import { overridesOf, splitItem, type KnownRule } from "../ruleset/known-rule.ts";
import type { RuleSet } from "../ruleset/rule-set.ts";
import { MINUTE } from "../support/time.ts";
import type { AppliedRule, Explanation, LeftOutRule, OtherSettings, Settings } from "./explanation.ts";
import { outageOf } from "./outage.ts";
import { openPartOf } from "./partial-scope.ts";
import { requestFor, type Question } from "./question.ts";

/** One question, as the engine sees it. */
interface Asked {
  question: Question;
  review: Review;
  scope: Scope;
}

export async function explain(
  question: Question,
  ruleSet: RuleSet,
  config: Config,
  state: State,
): Promise<Explanation> {
  const { resource, subresource, operation, validated, hasObject } = question;
  const deadline = new Deadline(MINUTE);
  const askedIn = (phase: string): Asked => {
    const review = { request: requestFor(question, phase), state, deadline };
    return { question, review, scope: new Scope(review, resource) };
  };
  const asked = { mutate: askedIn("mutate"), validate: askedIn("validate") };
  try {
    const reached = rulesReachedBy(question, ruleSet).toSorted((a, b) => a.phase.localeCompare(b.phase));
    const found = await Promise.all(reached.map((rule) => explainRule(rule, asked[rule.phase])));
    const others = ruleSet.known.filter(({ name }) => !reached.some((rule) => rule.name === name));
    const absent = await Promise.all(others.map((rule) => explainAbsence(rule, asked.validate, ruleSet, config)));
    return {
      kind: resource.kind,
      subresource,
      operation,
      namespace: validated.metadata?.namespace,
      name: hasObject ? (question.object.metadata?.name ?? question.object.metadata?.generateName ?? "") : undefined,
      rules: found.filter((one) => "mode" in one),
      leftOut: [...found.filter((one) => "reason" in one), ...absent],
      outage: outageOf(question, ruleSet),
    };
  } finally {
    deadline.release();
  }
}

async function explainRule(rule: ActiveRule, asked: Asked): Promise<AppliedRule | LeftOutRule> {
  const { question, scope } = asked;
  const variant = rule.variants[await scope.firstMatch(rule.variants)] as Variant;
  const otherwise = await otherSettingsOf(rule, variant, asked);
  if (variant.mode === "off")
    return { rule: rule.name, reason: "it is off", override: variant.origin?.override, otherwise };
  const reason = await whyNotAbout(rule, asked);
  if (reason) return { rule: rule.name, reason, otherwise: [] };

  const narrow = [];
  for (const { index, mode, codes, where: whole } of variant.narrow?.overrides ?? []) {
    const where = await openPartOf(whole, scope, question);
    if (where) narrow.push({ override: index, mode, codes, where });
  }
  return {
    rule: rule.name,
    phase: rule.phase,
    ...settingsOf(variant),
    conditions: question.hasObject ? [] : rule.matchConditions.map(({ name }) => name),
    narrow,
    exceptions: rule.excusable ? await exceptionsFor(rule, asked) : [],
    otherwise,
  };
}

function settingsOf({ mode, narrow, onError, origin: { options, ...origin } = {} }: Variant): Settings {
  return { mode: narrow?.others ?? mode, onError, options: options && (JSON.parse(options) as unknown), ...origin };
}

/** The settings that another name, label or user could bring. */
async function otherSettingsOf({ variants }: ActiveRule, chosen: Variant, { scope, question }: Asked) {
  const others: OtherSettings[] = [];
  for (const variant of variants) {
    const parts = await Promise.all(
      [variant.where, ...(variant.also ?? [])].map((one) => openPartOf(one, scope, question)),
    );
    if (!parts.every((part) => part !== undefined)) continue;
    const where = parts.filter((part) => Object.keys(part).length > 0);
    const [ours, theirs] = [chosen, variant].map(({ origin }) => `${origin?.override} ${origin?.optionsFrom}`);
    if (ours !== theirs || (chosen.mode === "off" && variant.mode !== "off")) {
      others.push({ ...settingsOf(variant), ...(ours === theirs && { mode: variant.mode }), where });
    }
    if (where.length === 0) break;
  }
  return others;
}

async function whyNotAbout(rule: ActiveRule, { question: { hasObject }, review }: Asked): Promise<string | undefined> {
  if (rule.onlyInAudits) return "Gatehouse runs it only in audits";
  const own = await rule.ownMatch?.(review);
  if (own?.exceptions?.length) return `the PolicyException ${own.exceptions.join(", ")} excuses this write`;
  if (own?.foundNothing) return hasObject ? "it finds nothing to judge in this object" : undefined;
  if (own?.result === "unmatched") {
    return `its own match leaves out ${hasObject ? "this object" : "an object here that has no labels and an ordinary name"}`;
  }
  const isMet = !hasObject || rule.conditions === "advisory" || meets(rule.matchConditions, review.request, true);
  return isMet ? undefined : "this object does not meet its matchConditions";
}

async function exceptionsFor({ name }: ActiveRule, { question, review, scope }: Asked) {
  const found: AppliedRule["exceptions"] = [];
  for (const { metadata, spec } of (await exceptionsIn(review.state)).filter(isWellFormed)) {
    const rules = spec.rules.filter((item) => item === name || splitItem(item).pattern === name);
    const where = rules.length > 0 && (await openPartOf(spec.where, scope, question));
    const { expires } = spec;
    if (where) found.push({ name: metadata?.name ?? "", rules, where, expires, hasExpired: hasExpired(expires) });
  }
  return found;
}

export const NOT_NAMED = "the Config does not name it";
export const FOR_OTHER_WRITES = "it is for other writes";

async function explainAbsence(rule: KnownRule, { question, scope }: Asked, { rules }: RuleSet, config: Config) {
  const because = (reason: string, override?: number): LeftOutRule => ({
    rule: rule.name,
    reason,
    override,
    otherwise: [],
  });
  const isOfKind = (resource: KnownRule["resources"][number]) =>
    resource.kind === "*" || resourceName(resource) === resourceName(question.resource);
  if (!rule.resources.some(isOfKind)) return because(FOR_OTHER_WRITES);
  if (isExempt(config, scope.namespace ?? "")) return because("the namespace is exempt");
  if (rules.some(({ name, resource }) => name === rule.name && isOfKind(resource))) return because(FOR_OTHER_WRITES);
  const overrides = overridesOf(rule, config).filter(({ isNarrow }) => !isNarrow);
  const override = overrides[await scope.firstMatch(overrides)];
  return !override && rule.isDormant ? because(NOT_NAMED) : because("it is off", override?.index);
}
