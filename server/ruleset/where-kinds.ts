// The `kinds` of an override or an exception, against the kinds that its rules judge.
import { kinds } from "../kube/kinds.ts";
import type { Resource } from "../kube/object.ts";
import { kindsCreatedBy, TEMPLATE_PATHS, type PodKind } from "../rules/workloads.ts";
import { memoized } from "../support/collections.ts";
import { didYouMean } from "../support/text.ts";

const WORKLOADS = Object.keys(TEMPLATE_PATHS).filter((kind) => kind !== "Pod") as PodKind[];

/** The kind itself, and the workloads whose controllers make it. */
export const kindsCovering = memoized((kind): readonly string[] => [
  kind,
  ...WORKLOADS.filter((one) => kindsCreatedBy(one).includes(kind)),
]);

const withWorkloads = (judged: readonly Resource[]): Resource[] =>
  judged.flatMap((one) => [
    one,
    ...kindsCovering(one.kind)
      .slice(1)
      .map((kind) => kinds[kind as PodKind] as Resource),
  ]);

/** The kind that a name such as `deployments` or `deployment.apps` stands for. */
export function intendedKind(written: string, judged: readonly Resource[]): string | undefined {
  const [name] = written.toLowerCase().split(".");
  return withWorkloads(judged).find(({ kind, plural }) => name === plural || name === kind.toLowerCase())?.kind;
}

export function remedyForKind(written: string, judged: readonly Resource[]): string {
  const intended = intendedKind(written, judged);
  if (intended) return `Did you mean "${intended}"?`;
  return didYouMean(written, [...new Set(withWorkloads(judged).map(({ kind }) => kind))]);
}
