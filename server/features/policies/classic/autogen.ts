// A rule for Pods is also for the workloads that make them. No text is rewritten: the rule is given the template's Pod.
import { kinds } from "../../../kube/kinds.ts";
import { apiVersionOf, type RawObject, type Resource } from "../../../kube/object.ts";
import { TEMPLATE_PATHS, type PodKind } from "../../../rules/workloads.ts";
import { AUTOGEN_ANNOTATION } from "../kinds.ts";
import { filtersOf, kindsIn } from "./filters.ts";
import { parseKindSelector } from "./kind-selectors.ts";
import type { Filter, Match, PolicySpec, Rule } from "./schema.ts";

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
    const [on, but] = [moved(match, selectors), exclude && moved(exclude, selectors)];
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

/** The match with the workloads in place of Pod. Filters in `any` for other kinds are left to the original rule. */
function moved(match: Match, selectors: string[]): Match {
  const isForOthers = ({ resources }: Filter) => resources?.kinds?.length && !resources.kinds.some(isPod);
  const move = <T extends Filter>(filter: T): T =>
    filter.resources?.kinds?.some(isPod) ? { ...filter, resources: { ...filter.resources, kinds: selectors } } : filter;
  return { ...move(match), any: match.any?.filter((one) => !isForOthers(one)).map(move), all: match.all?.map(move) };
}
