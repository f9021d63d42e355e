// `applyRules: One`: in each phase, no rule runs after one that has passed or failed.
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import type { Background, Triggered } from "../background.ts";
import { joinMatches } from "../cel/entries.ts";
import type { Judgement, PolicyRule } from "../policy.ts";
import type { World } from "../world.ts";
import { UNMATCHED } from "./body.ts";

export interface ClassicRule extends PolicyRule {
  /** For a rule that the controller runs: it passes wherever the rule's body would run. */
  gate?: PolicyRule["judge"];
}

const hasApplied = ({ result }: Judgement) => result === "pass" || result === "fail";

/** The rules' judgements in order, up to the first that applies. They share one budget. */
async function judgeInTurn(rules: readonly PolicyRule[], request: AdmissionRequest, world: World) {
  const shared = { ...world };
  if (world.costBudget !== undefined) {
    shared.spent = (cost) => {
      shared.costBudget = (shared.costBudget ?? 0) - cost;
      world.spent?.(cost);
    };
  }
  const judgements: Judgement[] = [];
  for (const rule of rules) {
    const judgement = await rule.judge(request, shared);
    judgements.push(judgement);
    if (hasApplied(judgement)) break;
  }
  return judgements;
}

export function applyingOne(rules: readonly ClassicRule[]): PolicyRule[] {
  const inPhase = (wanted: PolicyRule["phase"]) =>
    rules.filter(({ phase, background }) => phase === wanted && !background);
  const [validators, mutators] = [inPhase("validate"), inPhase("mutate")];
  const yielding = (rule: PolicyRule, index: number, all: PolicyRule[]): PolicyRule => ({
    ...rule,
    judge: async (request, world) => (await judgeInTurn(all.slice(0, index + 1), request, world))[index] ?? UNMATCHED,
  });
  return [
    ...validators.map(yielding),
    ...joined(mutators, mutators.map(yielding)),
    ...rules.filter((rule) => rule.background).map(yieldingInBackground),
  ];
}

/** A mutator cannot tell from the object whether an earlier one has applied, so they run as one. */
function joined(mutators: readonly PolicyRule[], parts: PolicyRule[]): PolicyRule[] {
  const [first] = mutators;
  if (!first || mutators.length === 1) return [...mutators];
  const judge: PolicyRule["judge"] = async (request, world) => {
    const judgements = await judgeInTurn(mutators, request, world);
    return judgements.find(({ result }) => result === "error") ?? judgements.at(-1) ?? UNMATCHED;
  };
  return [
    {
      ...first,
      name: "",
      written: undefined,
      namespaces: undefined,
      match: joinMatches(mutators.flatMap(({ match }) => match)),
      judge,
      parts,
    },
  ];
}

/** In the controller an earlier rule counts once its body is reached, even if that then finds no source or no target. */
function yieldingInBackground(rule: ClassicRule, index: number, all: readonly ClassicRule[]): PolicyRule {
  const judge: PolicyRule["judge"] = async (request, world) => {
    for (const { gate } of all.slice(0, index)) {
      const earlier = await gate?.(request, world);
      if (earlier?.result === "error") return earlier;
      if (earlier?.result === "pass") return UNMATCHED;
    }
    return rule.judge(request, world);
  };
  const needsUser = all.slice(0, index + 1).some(({ background }) => (background as Triggered).needsUser);
  return { ...rule, judge, background: { ...rule.background, needsUser } as Background };
}
