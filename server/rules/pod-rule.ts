import type { V1Container, V1ObjectMeta, V1PodSpec } from "@kubernetes/client-node";
import { kinds } from "../kube/kinds.ts";
import { apiVersionOf, type RawObject } from "../kube/object.ts";
import { UsageError } from "../support/errors.ts";
import { fieldsOf, isFields } from "../support/json.ts";
import { printable } from "../support/text.ts";
import { bindingsOf } from "./matches.ts";
import type { Mutator, Probe, Rule, RuleSettings, Validator } from "./rule.ts";
import { specAround, TEMPLATE_PATHS, type PodKind } from "./workloads.ts";

export type { PodKind };

/** A Pod, or a workload's template. */
export interface Pod {
  metadata: V1ObjectMeta;
  spec: V1PodSpec;
}

type PodProbe<Options> = Pick<
  Probe<Partial<Pod> & { apiVersion?: string; kind?: string }, Options>,
  "object" | "user" | "state" | "options" | "fetch"
>;

export type PodRule<Options> = RuleSettings<Options> & { probe: PodProbe<NoInfer<Options>> } & (
    | (Validator<Pod, Options> & {
        /** Narrows the rule to some of the eight kinds. */
        kinds?: readonly PodKind[];
      })
    | Mutator<Pod, Options>
  );

const POD_KINDS = Object.keys(TEMPLATE_PATHS) as PodKind[];
const CONTAINER_LISTS = ["containers", "initContainers", "ephemeralContainers"] as const;

/** Every container of a Pod, in all three lists, with the field path that a violation needs. */
export function containers({ spec }: { spec?: Partial<V1PodSpec> }): { container: V1Container; field: string }[] {
  const all = [];
  for (const list of CONTAINER_LISTS) {
    for (const [index, container] of (spec?.[list] ?? []).entries())
      all.push({ container, field: `spec.${list}[${index}]` });
  }
  return all;
}

/** A validator covers Pods, `kubectl debug` and every workload's template. A mutator changes Pods as they are created. */
export function definePodRule<Options = unknown>(podRule: PodRule<Options>): Rule {
  const { kinds: covered = POD_KINDS, probe, ...fields } = podRule as PodRule<Options> & { kinds?: PodKind[] };
  const refuse = (reason: string) => new UsageError(printable(`rule "${podRule.name}" ${reason}`));
  if ("match" in podRule) throw refuse("is a Pod rule, and has no match. Narrow it with kinds, or use defineRule.");
  if (!isFields(probe?.object)) throw refuse("has no probe. Add one: { object: POD }, which it must flag or change.");
  if (!covered.every((kind) => POD_KINDS.includes(kind))) throw refuse(`needs kinds among ${POD_KINDS.join(", ")}.`);

  const pod = { metadata: {}, ...probe.object, apiVersion: "v1", kind: "Pod" } as RawObject;
  const targets =
    "mutate" in podRule
      ? [{ match: { resource: kinds.Pod, operations: ["CREATE"] }, probe: { object: pod } }]
      : covered.flatMap((kind) => targetsFor(kind, pod));
  const rule = {
    ...fields,
    isPodRule: true,
    match: targets.map(({ match }) => match),
    probe: targets.map((target) => ({ ...probe, ...target.probe, pod })),
  } as unknown as Rule;
  bindingsOf(rule);
  return rule;
}

function targetsFor(kind: PodKind, pod: RawObject): { match: object; probe: object }[] {
  // No object can be created with these.
  const { ephemeralContainers: _, ...spec } = fieldsOf(pod["spec"]);
  const creatable = { ...pod, spec };
  const resource = kinds[kind];
  if (kind !== "Pod") {
    const object = { apiVersion: apiVersionOf(resource), kind, spec: specAround(creatable, kind) };
    return [{ match: { resource }, probe: { object } }];
  }
  const subresource = "ephemeralcontainers";
  return [
    { match: { resource }, probe: { object: creatable } },
    { match: { resource, subresource, operations: ["UPDATE"] }, probe: { object: pod, subresource } },
  ];
}
