import type { V1Container, V1ObjectMeta, V1PodSpec } from "@kubernetes/client-node";
import { kinds } from "../kube/kinds.ts";
import { apiVersionOf, type RawObject } from "../kube/object.ts";
import { UsageError } from "../support/errors.ts";
import { fieldsOf, isFields } from "../support/json.ts";
import { printable } from "../support/text.ts";
import { checkRule } from "./matches.ts";
import type { MatchCondition, Mutator, Probe, Rule, RuleSettings, Validator } from "./rule.ts";
import { CONTAINER_LISTS, specAround, TEMPLATE_PATHS, type PodKind } from "./workloads.ts";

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

interface Reach {
  kinds?: PodKind[];
  readsLabels?: boolean;
  updates?: PodUpdate[];
}

export type PodRule<Options> = RuleSettings<Options> & { probe: PodProbe<NoInfer<Options>> } & (
    | (Validator<Pod, Options> & {
        /** Narrows the rule to some of the eight kinds. */
        kinds?: readonly PodKind[];
        /** Also judges a write to `pods/status` that changes the Pod's labels. */
        readsLabels?: boolean;
      })
    | (Mutator<Pod, Options> & {
        /** Also runs on an update of a Pod's spec, such as a new image; and on the containers of `kubectl debug`. */
        updates?: readonly PodUpdate[];
      })
  );

const POD_KINDS = Object.keys(TEMPLATE_PATHS) as PodKind[];
const POD_UPDATES = ["spec", "ephemeralcontainers"] as const;

type PodUpdate = (typeof POD_UPDATES)[number];

/** Every container of a Pod, in all three lists, with the field path that a violation needs. */
export function containers({ spec }: { spec?: Partial<V1PodSpec> }): { container: V1Container; field: string }[] {
  const all = [];
  for (const list of CONTAINER_LISTS) {
    for (const [index, container] of (spec?.[list] ?? []).entries())
      all.push({ container, field: `spec.${list}[${index}]` });
  }
  return all;
}

/** A validator covers Pods, resizes, `kubectl debug` and every workload's template. A mutator changes Pods as they are created. */
export function definePodRule<Options = unknown>(podRule: PodRule<Options>): Rule {
  const {
    kinds: covered = POD_KINDS,
    readsLabels = false,
    updates = [],
    probe,
    ...fields
  } = podRule as PodRule<Options> & Reach;
  const refuse = (reason: string) => new UsageError(printable(`rule "${podRule.name}" ${reason}`));
  if ("match" in podRule) throw refuse("is a Pod rule, and has no match. Narrow it with kinds, or use defineRule.");
  if (!isFields(probe?.object)) throw refuse("has no probe. Add one: { object: POD }, which it must flag or change.");
  if (!covered.every((kind) => POD_KINDS.includes(kind))) throw refuse(`needs kinds among ${POD_KINDS.join(", ")}.`);
  if (!Array.isArray(updates) || !updates.every((update) => POD_UPDATES.includes(update))) {
    throw refuse(`needs updates among ${POD_UPDATES.join(", ")}.`);
  }

  const pod = { metadata: {}, ...probe.object, apiVersion: "v1", kind: "Pod" } as RawObject;
  const targets =
    "mutate" in podRule
      ? mutatorTargets(pod, updates)
      : covered.flatMap((kind) => validatorTargets(kind, pod, readsLabels));
  const rule = {
    ...fields,
    isPodRule: true,
    match: targets.map(({ match }) => match),
    probe: targets.map((target) => ({ ...probe, ...target.probe, pod })),
  } as unknown as Rule;
  checkRule(rule);
  return rule;
}

interface Target {
  match: object;
  probe: object;
}

/** Every kubelet writes statuses all the time, and changes no label. A stored Pod is judged as a create. */
const CHANGES_LABELS: MatchCondition = {
  name: "changes-labels",
  expression:
    'request.operation != "UPDATE" || object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({})',
};

function onSubresource(subresource: string, pod: RawObject, matchConditions?: MatchCondition[]): Target {
  return {
    match: { resource: kinds.Pod, subresource, operations: ["UPDATE"], matchConditions },
    probe: { object: pod, subresource },
  };
}

function mutatorTargets(pod: RawObject, updates: readonly PodUpdate[]): Target[] {
  const operations = updates.includes("spec") ? ["CREATE", "UPDATE"] : ["CREATE"];
  return [
    { match: { resource: kinds.Pod, operations }, probe: { object: pod } },
    ...(updates.includes("ephemeralcontainers") ? [onSubresource("ephemeralcontainers", pod)] : []),
  ];
}

function validatorTargets(kind: PodKind, pod: RawObject, readsLabels: boolean): Target[] {
  // No object can be created with these.
  const { ephemeralContainers: _, ...spec } = fieldsOf(pod["spec"]);
  const creatable = { ...pod, spec };
  const resource = kinds[kind];
  if (kind !== "Pod") {
    const object = { apiVersion: apiVersionOf(resource), kind, spec: specAround(creatable, kind) };
    return [{ match: { resource }, probe: { object } }];
  }
  return [
    { match: { resource }, probe: { object: creatable } },
    onSubresource("ephemeralcontainers", pod),
    // An API server that lacks the subresource, as before 1.33, takes the entry and never calls it.
    onSubresource("resize", pod),
    ...(readsLabels ? [onSubresource("status", pod, [CHANGES_LABELS])] : []),
  ];
}
