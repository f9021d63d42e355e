// A rule for Pods is also for the workloads that make them. No text is rewritten: the rule is given the template's Pod.
import { kinds } from "../../../kube/kinds.ts";
import type { RawObject } from "../../../kube/object.ts";
import { TEMPLATE_PATHS, type PodKind } from "../../../rules/workloads.ts";
import { AUTOGEN_ANNOTATION } from "../kinds.ts";
import { filtersOf, kindsIn } from "./filters.ts";
import { parseKindSelector } from "./kind-selectors.ts";
import type { Filter, Match, PolicySpec, Rule } from "./schema.ts";

const WORKLOADS = (Object.keys(TEMPLATE_PATHS) as PodKind[]).filter((kind) => kind !== "Pod");

/** A rule as it is written, or as it is for some workloads. */
export interface Placement extends Pick<Rule, "name" | "match" | "exclude"> {
  isAutogen?: true;
}

/** The workloads that the policy's rules for Pods also judge. There are none if any rule cannot be applied to a workload. */
export function workloadsOf({ metadata }: RawObject, { rules }: Pick<PolicySpec, "rules">): PodKind[] {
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
  const listed = String(metadata?.annotations?.[AUTOGEN_ANNOTATION] ?? "all").split(",");
  return WORKLOADS.filter((kind) => listed.includes("all") || listed.includes(kind));
}

function isPod(text: string): boolean {
  const selector = parseKindSelector(text);
  return selector?.kind === "Pod" && selector.subresource === "";
}

/** Kyverno's rules `autogen-NAME` and `autogen-cronjob-NAME`. */
export function autogenOf({ name, match, exclude, mutate }: Rule, workloads: readonly PodKind[]): Placement[] {
  const excluded = kindsIn(exclude);
  if (mutate?.targets || !kindsIn(match).some(isPod) || (excluded.length > 0 && !excluded.some(isPod))) return [];
  const groups = {
    autogen: workloads.filter((kind) => kind !== "CronJob"),
    "autogen-cronjob": workloads.filter((kind) => kind === "CronJob"),
  };
  return Object.entries(groups).flatMap(([prefix, own]): Placement[] => {
    if (own.length === 0) return [];
    // Any version matches, since a manifest may have an older one.
    const selectors = own.map((kind) => (kinds[kind].group ? `${kinds[kind].group}/*/${kind}` : `v1/${kind}`));
    const [on, but] = [moved(match, selectors), exclude && moved(exclude, selectors)];
    return [{ name: `${prefix}-${name}`.slice(0, 63), match: on, exclude: but, isAutogen: true }];
  });
}

/** The match with the workloads in place of Pod. Filters in `any` for other kinds are left to the original rule. */
function moved(match: Match, selectors: string[]): Match {
  const isForOthers = ({ resources }: Filter) => resources?.kinds?.length && !resources.kinds.some(isPod);
  const move = <T extends Filter>(filter: T): T =>
    filter.resources?.kinds?.some(isPod) ? { ...filter, resources: { ...filter.resources, kinds: selectors } } : filter;
  return { ...move(match), any: match.any?.filter((one) => !isForOthers(one)).map(move), all: match.all?.map(move) };
}
