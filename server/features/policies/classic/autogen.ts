// A rule for Pods is also for the workloads that make them. No text is rewritten: the rule is given the template's Pod.
import { kinds } from "../../../kube/kinds.ts";
import { apiVersionOf, type RawObject, type Resource } from "../../../kube/object.ts";
import { TEMPLATE_PATHS, type PodKind } from "../../../rules/workloads.ts";
import { AUTOGEN_ANNOTATION } from "../kinds.ts";
import { filtersOf, kindsIn } from "./filters.ts";
import { parseKindSelector } from "./kind-selectors.ts";
import type { Filter, Match, MutateLoop, PolicySpec, Rule } from "./schema.ts";
import { readingWorkload } from "./template.ts";

type Workload = Pick<Resource, "group" | "kind">;

const WORKLOADS = (Object.keys(TEMPLATE_PATHS) as PodKind[]).flatMap((kind) => (kind === "Pod" ? [] : kinds[kind]));

const isCustom = ({ kind }: Workload) => !Object.hasOwn(TEMPLATE_PATHS, kind);

/** A rule as it is written, or as it is for some workloads. */
export interface Placement extends Pick<Rule, "name" | "match" | "exclude"> {
  isAutogen?: true;
  /** Its workloads are custom kinds, of whose shape nothing is known. */
  isCustom?: boolean;
}

/** The workloads that the policy's rules for Pods also judge. There are none if any rule cannot be applied to a workload. */
export function workloadsOf(
  { metadata }: RawObject,
  { rules }: Pick<PolicySpec, "rules">,
  served: readonly Resource[],
): Workload[] {
  const filters = rules.flatMap(({ match, exclude }) => [...filtersOf(match), ...filtersOf(exclude)]);
  const resources = filters.map(([filter]) => filter.resources ?? {});
  const isTied = resources.some(({ name, names, selector, annotations, kinds: named = [] }) => {
    const isMixed = named.length > 1 && named.some((text) => parseKindSelector(text)?.kind === "Pod");
    return name || names?.length || selector || annotations || isMixed;
  });
  const isWanted = resources.some(({ kinds: named }) => named?.some((kind) => Object.hasOwn(TEMPLATE_PATHS, kind)));
  const hasPaths = rules.some(({ generate, mutate = {} }) => {
    return generate || [mutate, ...(mutate.foreach ?? [])].some(({ patchesJson6902 }) => patchesJson6902);
  });
  if (isTied || hasPaths || !isWanted) return [];
  const listed = new Set(String(metadata?.annotations?.[AUTOGEN_ANNOTATION] ?? "all").split(","));
  const builtIn = WORKLOADS.filter(({ kind }) => listed.has("all") || listed.has(kind));
  // Kyverno drops the custom kinds from a list that has a built-in one, unless that is CronJob.
  if (builtIn.some(({ kind }) => kind !== "CronJob")) return builtIn;
  const isListed = (one: Resource) => listed.has(one.kind) || listed.has(`${apiVersionOf(one)}/${one.kind}`);
  return [...builtIn, ...served.filter((one) => isCustom(one) && isListed(one))];
}

function isPod(text: string): boolean {
  const selector = parseKindSelector(text);
  return selector?.kind === "Pod" && selector.subresource === "";
}

/** Kyverno's rules `autogen-NAME` and `autogen-cronjob-NAME`. */
export function autogenOf({ name, match, exclude, mutate }: Rule, workloads: readonly Workload[]): Placement[] {
  const excluded = kindsIn(exclude);
  if (mutate?.targets || !kindsIn(match).some(isPod) || (excluded.length > 0 && !excluded.some(isPod))) return [];
  const groups = {
    autogen: workloads.filter(({ kind }) => kind !== "CronJob"),
    "autogen-cronjob": workloads.filter(({ kind }) => kind === "CronJob"),
  };
  return Object.entries(groups).flatMap(([prefix, own]): Placement[] => {
    if (own.length === 0) return [];
    // Any version matches, since a manifest may have an older one.
    const selectors = own.map(({ group, kind }) => (group ? `${group}/*/${kind}` : `v1/${kind}`));
    // In its rule for CronJobs, Kyverno puts that kind in every filter.
    const isMoved = prefix === "autogen" ? isForPods : hasKinds;
    const [on, but] = [moved(forPods(match), selectors, isForPods), exclude && moved(exclude, selectors, isMoved)];
    return [
      {
        name: `${prefix}-${name}`.slice(0, 63),
        match: on,
        exclude: but,
        isAutogen: true,
        isCustom: own.some(isCustom),
      },
    ];
  });
}

const hasKinds = ({ resources }: Filter) => Boolean(resources?.kinds?.length);
const isForPods = ({ resources }: Filter) => Boolean(resources?.kinds?.some(isPod));

/** Filters in `any` for other kinds are left to the original rule. */
const forPods = (match: Match): Match => ({
  ...match,
  any: match.any?.filter((one) => isForPods(one) || !hasKinds(one)),
});

/** The match with the workloads in place of the kinds of some filters. */
function moved(match: Match, selectors: string[], isMoved: (filter: Filter) => boolean): Match {
  const move = <T extends Filter>(filter: T): T =>
    isMoved(filter) ? { ...filter, resources: { ...filter.resources, kinds: selectors } } : filter;
  return { ...move(match), any: match.any?.map(move), all: match.all?.map(move) };
}

/** The rule as it runs on workloads, or undefined if that is as it is written. Kyverno drops the `order` of a merge. */
export function forWorkloads(rule: Rule): Rule | undefined {
  const isOrdered = ({ order, patchStrategicMerge }: MutateLoop) => order && patchStrategicMerge;
  if (!rule.mutate?.foreach?.some(isOrdered)) return readingWorkload(rule);
  const foreach = rule.mutate.foreach.map((loop) => (isOrdered(loop) ? { ...loop, order: undefined } : loop));
  const unordered = { ...rule, mutate: { ...rule.mutate, foreach } };
  return readingWorkload(unordered) ?? unordered;
}
