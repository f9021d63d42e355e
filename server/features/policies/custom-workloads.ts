// Autogen for the Config's workloads. The policy is shown the built-in workload that has the same template.
import { resourceOf, type CustomWorkload } from "../../config/workloads.ts";
import { customTemplateOf } from "../../engine/custom-template.ts";
import { subjectOf, type AdmissionRequest } from "../../kube/admission-review.ts";
import { kinds } from "../../kube/kinds.ts";
import { apiVersionOf, resourceName, type RawObject } from "../../kube/object.ts";
import { TEMPLATE_PATHS } from "../../rules/workloads.ts";
import type { Fields } from "../../support/json.ts";
import type { PolicyRule } from "./policy.ts";

/** A mutator gets none: the workload's Pods pass through it in any case. */
export function onCustomWorkload(rule: PolicyRule, workload: CustomWorkload): PolicyRule[] {
  const model = kinds[workload.like];
  const match = rule.match.find((one) => !one.subresource && resourceName(one.resource) === resourceName(model));
  if (!rule.isAutogen || rule.phase !== "validate" || !match) return [];

  const path = workload.template.split(".");
  function asModel(object: RawObject | null | undefined): RawObject | null {
    const { template } = customTemplateOf(object, path);
    return template ? modelWith(template, object) : null;
  }
  function modelWith(template: Fields, object: RawObject | null | undefined): RawObject {
    const around = TEMPLATE_PATHS[workload.like].reduceRight((inner: Fields, key) => ({ [key]: inner }), template);
    return { apiVersion: apiVersionOf(model), kind: model.kind, metadata: object?.metadata, ...around };
  }
  const [group, version] = [model.group, model.versions[0]];
  const [kind, resource] = [
    { group, version, kind: model.kind },
    { group, version, resource: model.plural },
  ];

  const judge: PolicyRule["judge"] = async (request, world) => {
    const [object, oldObject] = [asModel(request.object), asModel(request.oldObject)];
    const seen = { ...request, kind, resource, requestKind: kind, requestResource: resource, object, oldObject };
    if (request.operation === "DELETE" ? oldObject : object) return rule.judge(seen as AdmissionRequest, world);

    // With no Pod to show, or one that is malformed, the policy waits for the Pods.
    const subject = subjectOf(request);
    if (subject["spec"] !== undefined) return { result: "unmatched", foundNothing: true };
    // `explain` asks with metadata alone, to learn whether the match takes the workload in.
    const bare = { ...seen, [request.operation === "DELETE" ? "oldObject" : "object"]: modelWith({}, subject) };
    const judgement = await rule.judge(bare as AdmissionRequest, world);
    return judgement.result === "unmatched" ? judgement : { result: "unmatched", foundNothing: true };
  };
  return [
    { ...rule, match: [{ resource: resourceOf(workload), operations: match.operations }], written: undefined, judge },
  ];
}
