// Which writes go through with every replica down. It reads the entries that the controller registers.
import { FALSE, TRUE } from "../cel/compose.ts";
import { NEVER } from "../cel/formulas/formula.ts";
import type { ActiveRule, Variant } from "../engine/active-rule.ts";
import { meets } from "../engine/match-conditions.ts";
import { conditionsFor, conditionsForWildcards, NEEDS_REVIEW } from "../entries/conditions.ts";
import type { WebhookSettings } from "../entries/entry.ts";
import { failurePolicyIn } from "../entries/failure-policy.ts";
import type { AdmissionPath } from "../entries/layout.ts";
import { namespacesOf, takesEveryWrite } from "../entries/namespaces.ts";
import { ANY, isWildcard } from "../entries/wildcard.ts";
import type { AdmissionRequest } from "../kube/admission-review.ts";
import { NAME_LABEL } from "../kube/matching.ts";
import { selects } from "../kube/selectors.ts";
import type { MatchCondition } from "../rules/rule.ts";
import { route } from "../ruleset/route.ts";
import type { RuleSet } from "../ruleset/rule-set.ts";
import { matchesAny } from "../support/glob.ts";
import type { Calls, Outage } from "./explanation.ts";
import { requestFor, type Question } from "./question.ts";

type Caller = Outage["callers"][number];

export const sparesSome = (caller: Caller) => caller.for === "violations" || caller.for === "its-match";

export function outageOf(question: Question, ruleSet: RuleSet): Outage {
  const requests = { mutate: requestFor(question, "mutate"), validate: requestFor(question, "validate") };
  const all = ruleSet.entries.flatMap(({ path, phase, webhook }) => {
    const request = requests[phase];
    const routed = webhook.failurePolicy === "Fail" && isSent(webhook, request) && route(ruleSet, path, request);
    return routed ? (question.hasObject ? callersOfWrite : callersOfKind)(routed, request) : [];
  });
  const callers = [...new Map(all.map((caller) => [`${caller.rule} ${caller.for}`, caller])).values()];
  return { survive: callers.length === 0 ? "all" : callers.every(sparesSome) ? "some" : "none", callers };
}

function isSent({ rules, namespaceSelector }: WebhookSettings, request: AdmissionRequest): boolean {
  const { namespace, operation, subResource = "", resource: { group = "", resource = "" } = {} } = request;
  const fits = (pattern: string, text: string) => pattern === ANY || pattern === text;
  const isMatched = rules.some(
    ({ apiGroups, resources, operations }) =>
      operations.includes(operation) &&
      apiGroups.some((one) => fits(one, group)) &&
      resources
        .map((one) => one.split("/"))
        .some(([name = "", sub = ""]) => fits(name, resource) && fits(sub, subResource)),
  );
  return isMatched && (!namespace || selects(namespaceSelector, { [NAME_LABEL]: namespace }));
}

/** A condition that fails counts as a call: in an outage the write is refused either way. */
function isCalled(conditions: readonly MatchCondition[] = [], request: AdmissionRequest): boolean {
  try {
    return meets(conditions, request);
  } catch {
    return true;
  }
}

/** A rule with no overrides may share an entry that fails closed, though it only warns. */
function closedRulesOf({ rules, entry }: AdmissionPath, { operation, namespace = "" }: AdmissionRequest): ActiveRule[] {
  // The wildcards' entry knows nothing of overrides.
  const isEverywhere = (rule: ActiveRule) => rule.variants.length === 1 || (isWildcard(entry.probe) && !rule.tenant);
  return rules.filter(
    (rule) =>
      rule.operations.includes(operation) && (isEverywhere(rule) || failurePolicyIn(rule, namespace) === "Fail"),
  );
}

const tooLarge = ({ entry }: AdmissionPath): Caller[] => entry.rules.map((rule) => ({ rule, for: "too-large" }));

/** The entry's own condition gives the verdict. Each rule is then tried in an entry of its own, to see whose fault it is. */
function callersOfWrite(path: AdmissionPath, request: AdmissionRequest): Caller[] {
  if (!isCalled(path.entry.webhook.matchConditions, request)) return [];
  const callsAlone = (rule: ActiveRule) =>
    rule.tenant !== undefined ||
    isCalled(
      isWildcard(path.entry.probe) ? conditionsForWildcards([rule]) : conditionsFor([rule], "Fail", rule.operations),
      request,
    );
  const closed = closedRulesOf(path, request);
  const [first] = closed;
  const silent = first && { ...first, variants: first.variants.map((variant) => ({ ...variant, skipIf: TRUE })) };
  const guilty = [
    ...closed.filter((rule) => callsAlone({ ...rule, podMutators: undefined })),
    ...(silent?.podMutators ?? []).filter((mutator) => silent && callsAlone({ ...silent, podMutators: [mutator] })),
  ];
  return guilty.length > 0 ? guilty.map(({ name }) => ({ rule: name, for: "this-write" })) : tooLarge(path);
}

function callersOfKind(path: AdmissionPath, request: AdmissionRequest): Caller[] {
  const { matchConditions = [] } = path.entry.webhook;
  const closed = closedRulesOf(path, request);
  if (closed.length === 0) return isCalled(matchConditions, request) ? tooLarge(path) : [];

  const written = matchConditions.map(({ expression }) => expression).join("\n");
  const hasSkips = matchConditions.some(({ name }) => name === NEEDS_REVIEW);
  const onHere = (rule: ActiveRule) => variantsIn(request.namespace ?? "", rule).filter(({ mode }) => mode !== "off");

  function callsOf(rule: ActiveRule, maySkip: boolean): Calls {
    const hasSkipIf = maySkip && onHere(rule).every(({ skipIf = FALSE }) => skipIf !== FALSE);
    const hasFormula = maySkip && (rule.skip?.whole() ?? NEVER) !== NEVER;
    if (hasFormula && hasSkips) return rule.whyNoSkip?.() ? "its-match" : "violations";
    // An entry marks each skipIf that it holds with the name of its rule.
    if (hasSkipIf && written.includes(`// ${rule.name}\n`)) return "violations";
    if (rule.matchConditions.some(({ expression }) => written.includes(expression))) return "its-match";
    return hasFormula || (hasSkipIf && onHere(rule).length > 0) ? "too-large" : "every-write";
  }
  // A module's skipIf may rely on defaults that a custom workload's template lacks.
  const fitsTemplate = ({ getsCopies }: ActiveRule) => !(closed[0]?.isCustomWorkload && getsCopies);
  const mutators = (closed[0]?.podMutators ?? []).filter((rule) => onHere(rule).some(({ mode }) => mode === "enforce"));
  const callers = [
    ...closed.map((rule) => ({ rule: rule.name, for: callsOf(rule, fitsTemplate(rule)), reason: rule.whyNoSkip?.() })),
    ...mutators.map((rule) => ({
      rule: rule.name,
      for: callsOf(rule, rule.templatePath !== undefined && fitsTemplate(rule)),
    })),
  ];
  // Beside a rule that always calls, the others' skipIf would be of no use, and so is left out.
  return callers.some((one) => one.for === "every-write") ? callers.filter((one) => one.for !== "too-large") : callers;
}

/** The variants that may apply in this namespace, as far as the API server can tell from its name alone. */
function variantsIn(namespace: string, rule: ActiveRule): Variant[] {
  const here = rule.variants.filter((variant) => matchesAny(namespacesOf(variant, rule) ?? ["*"], namespace));
  return here.slice(0, here.findIndex((variant) => takesEveryWrite(variant, rule)) + 1);
}
