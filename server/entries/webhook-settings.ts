import { installationOf } from "../config/installation.ts";
import { exemptNamespaces, type Config } from "../config/schema.ts";
import type { ActiveRule, RuleDescription } from "../engine/active-rule.ts";
import { OPERATIONS } from "../kube/admission-review.ts";
import type { RawObject } from "../kube/object.ts";
import { conditionsFor } from "./conditions.ts";
import type { EntryProbe, FailurePolicy, WebhookSettings } from "./entry.ts";

/** Long enough to wait for a cache and to be handed off; short enough that five in a row fit a write's 34 s. */
export const TIMEOUT_SECONDS = 5;

/** The versions that all of these rules can read. The API server converts any other. */
export function commonVersions(rules: readonly RuleDescription[]): string[] {
  const versions = rules[0]?.resource.versions ?? [];
  return versions.filter((version) => rules.every(({ resource }) => resource.versions.includes(version)));
}

/** The settings that send an entry the requests that its rules ask for. */
export function webhookFor(
  rules: readonly [ActiveRule, ...ActiveRule[]],
  failurePolicy: FailurePolicy,
  config: Config,
): WebhookSettings {
  const [{ resource, subresource, phase }] = rules;
  const operations = OPERATIONS.filter((operation) => rules.some((rule) => rule.operations.includes(operation)));
  const matchConditions = conditionsFor(rules, failurePolicy, operations);
  return {
    rules: [
      {
        apiGroups: [resource.group],
        apiVersions: commonVersions(rules),
        resources: [subresource ? `${resource.plural}/${subresource}` : resource.plural],
        operations,
        scope: resource.namespaced ? "Namespaced" : "Cluster",
      },
    ],
    failurePolicy,
    timeoutSeconds: TIMEOUT_SECONDS,
    sideEffects: "None",
    matchPolicy: "Equivalent",
    admissionReviewVersions: ["v1"],
    namespaceSelector: {
      matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "NotIn", values: exemptNamespaces(config) }],
    },
    ...(matchConditions.length > 0 && { matchConditions }),
    ...(phase === "mutate" && { reinvocationPolicy: "IfNeeded" }),
  };
}

/** A rule's probe as it is sent: in the probe namespace, and with the configured labels. */
export function probeOf({ resource, subresource, probe }: RuleDescription, config: Config): EntryProbe {
  const place = (object: RawObject): RawObject => ({
    ...object,
    metadata: {
      name: "gatehouse-probe",
      ...object.metadata,
      ...(resource.namespaced && { namespace: installationOf(config.installation).probeNamespace }),
      labels: { ...config.probe.labels, ...object.metadata?.labels },
    },
  });
  const { operation, object, oldObject } = probe;
  return { resource, subresource, operation, object: place(object), oldObject: oldObject && place(oldObject) };
}
