import { installationOf } from "../config/installation.ts";
import type { Config } from "../config/schema.ts";
import type { ActiveRule, RuleDescription } from "../engine/active-rule.ts";
import { OPERATIONS, type Operation } from "../kube/admission-review.ts";
import type { RawObject } from "../kube/object.ts";
import { conditionsFor, conditionsForWildcards } from "./conditions.ts";
import type { EntryProbe, FailurePolicy, WebhookSettings } from "./entry.ts";
import { exemptByGlob, exemptByName } from "./exemptions.ts";
import { ANY, isWildcard, SPARES_CONTROL_PLANE } from "./wildcard.ts";

/** Long enough to wait for a cache and to be handed off; short enough that five in a row fit a write's 34 s. */
export const TIMEOUT_SECONDS = 5;

/** How the API server calls an entry, whatever it matches. */
export const CALL_SETTINGS = {
  timeoutSeconds: TIMEOUT_SECONDS,
  sideEffects: "None",
  matchPolicy: "Equivalent",
  admissionReviewVersions: ["v1"],
} satisfies Partial<WebhookSettings>;

/** The versions that are in each list. The API server converts any other. */
export function commonVersions([first = [], ...others]: readonly (readonly string[])[]): string[] {
  return first.filter((version) => others.every((versions) => versions.includes(version)));
}

/** A mutator that appends, and runs `once`, would append again. */
export const canBeReinvoked = ({ phase, once, reinvoked = false }: RuleDescription) =>
  phase === "mutate" && (!once || reinvoked);

/** The settings that send an entry the requests that its rules ask for. */
export function webhookFor(
  rules: readonly [ActiveRule, ...ActiveRule[]],
  failurePolicy: FailurePolicy,
  config: Config,
): WebhookSettings {
  const [first] = rules;
  const operations = OPERATIONS.filter((operation) => rules.some((rule) => rule.operations.includes(operation)));
  const versions = commonVersions(rules.map(({ resource }) => resource.versions));
  const [matched, wanted] = isWildcard(first)
    ? [
        distinct(rules.map((rule) => matchOf(rule, rule.resource.versions, rule.operations))),
        [SPARES_CONTROL_PLANE, ...conditionsForWildcards(rules)],
      ]
    : [[matchOf(first, versions, operations)], conditionsFor(rules, failurePolicy, operations)];
  const matchConditions = [...exemptByGlob(config), ...wanted];
  return {
    rules: matched,
    failurePolicy,
    ...CALL_SETTINGS,
    namespaceSelector: { matchExpressions: [exemptByName(config)] },
    ...(matchConditions.length > 0 && { matchConditions }),
    ...(rules.every(canBeReinvoked) && { reinvocationPolicy: "IfNeeded" }),
  };
}

function matchOf(
  { resource, subresource }: RuleDescription,
  versions: readonly string[],
  operations: readonly Operation[],
) {
  return {
    apiGroups: [resource.group],
    apiVersions: [...versions],
    resources: [subresource ? `${resource.plural}/${subresource}` : resource.plural],
    operations: [...operations],
    scope: resource.kind === ANY ? ANY : resource.namespaced ? "Namespaced" : "Cluster",
  };
}

const distinct = <T>(items: T[]): T[] => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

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
  const { operation, object, oldObject, isPlaceholder } = probe;
  return {
    resource,
    subresource,
    operation,
    object: place(object),
    oldObject: oldObject && place(oldObject),
    isPlaceholder,
  };
}
