// A policy that names only Pods is also for the workloads that make them.
import { isDeepStrictEqual } from "node:util";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import { kinds } from "../../../kube/kinds.ts";
import type { RawObject } from "../../../kube/object.ts";
import { TEMPLATE_PATHS, type PodKind } from "../../../rules/workloads.ts";
import { memoizedLast } from "../../../support/collections.ts";
import { fieldsOf, valueAt, type Fields } from "../../../support/json.ts";
import { didYouMean } from "../../../support/text.ts";
import { fieldError, type FieldError } from "../field-errors.ts";
import { selectsAll } from "./matching.ts";
import type { MatchResources, Outline } from "./schemas.ts";

const WORKLOADS = [kinds.DaemonSet, kinds.Deployment, kinds.ReplicaSet, kinds.StatefulSet, kinds.Job, kinds.CronJob];
const CONTROLLERS = WORKLOADS.map(({ plural }) => plural);

/** Kyverno ignores a name that it does not know, and published policies have such names. */
export function autogenWarnings({ autogen }: Outline): FieldError[] {
  return (autogen?.podControllers?.controllers ?? []).flatMap((name, index) => {
    if (name === "none" || CONTROLLERS.includes(name)) return [];
    const path = ["spec", "autogen", "podControllers", "controllers", index];
    return fieldError(
      path,
      `${JSON.stringify(name)} is no controller, so it has no effect.`,
      didYouMean(name, CONTROLLERS),
    );
  });
}

/** The policy's constraints with those of its workloads, or undefined if it has none. */
export function withWorkloads({ matchConstraints = {}, autogen }: Outline): MatchResources | undefined {
  const { resourceRules = [], excludeResourceRules = [], namespaceSelector, objectSelector } = matchConstraints;
  const [rule, ...others] = resourceRules;
  if (!rule || others.length + excludeResourceRules.length > 0 || rule.resourceNames?.length) return undefined;
  if (!selectsAll(namespaceSelector) || !selectsAll(objectSelector)) return undefined;
  if (!isDeepStrictEqual([rule.apiGroups, rule.apiVersions, rule.resources], [[""], ["v1"], ["pods"]]))
    return undefined;

  const wanted: string[] = autogen?.podControllers?.controllers ?? CONTROLLERS;
  const more = WORKLOADS.filter(({ plural }) => wanted.includes(plural)).map(({ group, plural }) => {
    return { ...rule, apiGroups: [group], resources: [plural] };
  });
  return { ...matchConstraints, resourceRules: [rule, ...more] };
}

/** A workload, seen as the Pod that it makes. */
export class Template {
  static readonly #all = new Map(
    WORKLOADS.map(({ plural, kind }) => [plural, new Template(TEMPLATE_PATHS[kind as PodKind])]),
  );
  readonly #path: readonly string[];

  private constructor(path: readonly string[]) {
    this.#path = path;
  }

  /** Undefined for a Pod. */
  static of({ resource }: AdmissionRequest): Template | undefined {
    return Template.#all.get(resource?.resource ?? "");
  }

  /** It keeps the workload's kind, as in Kyverno, and its name and namespace, which a template lacks. */
  readonly podOf = memoizedLast((workload: RawObject): RawObject => {
    const { metadata, spec } = fieldsOf(valueAt(workload, this.#path));
    const { name, generateName, namespace } = workload.metadata ?? {};
    const { metadata: _, spec: __, ...rest } = workload;
    return { metadata: { name, generateName, ...fieldsOf(metadata), namespace }, spec, ...rest };
  });

  /** The workload whose template gives that Pod. */
  withPod(workload: RawObject, { metadata: own, spec }: RawObject): RawObject {
    const { labels, annotations } = own ?? {};
    const put = (parent: Fields, [key, ...rest]: readonly string[]): Fields => {
      if (key !== undefined) return { ...parent, [key]: put(fieldsOf(parent[key]), rest) };
      const changed = { ...(labels && { labels }), ...(annotations && { annotations }) };
      const metadata = { ...fieldsOf(parent["metadata"]), ...changed };
      return { ...parent, ...((labels ?? annotations) && { metadata }), spec };
    };
    return put(workload, this.#path);
  }

  /** The CEL variables that differ from the request's own. */
  variablesOf({ object, oldObject }: AdmissionRequest): Fields {
    return { object: object ? this.podOf(object) : {}, oldObject: oldObject ? this.podOf(oldObject) : {} };
  }
}
