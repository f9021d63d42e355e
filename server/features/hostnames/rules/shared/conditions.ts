import type { Config } from "../../../../config/schema.ts";
import type { Resource } from "../../../../kube/object.ts";
import type { Match, MatchCondition } from "../../../../rules/rule.ts";
import { extraAnnotations } from "../../config.ts";
import { HOSTNAME_KEYS, patternFor } from "../../model/annotations.ts";
import { INGRESS_CLASS_ANNOTATIONS } from "../../model/attachment.ts";
import { INGRESSES, ROUTING_KINDS } from "../../model/resources.ts";

/** With more annotations than this the replica is called, since searching them could pass CEL's cost limit. */
const MOST_ANNOTATIONS = 256;

/** CEL for one part of `object` or `oldObject`. */
type Part = (side: string) => string;

/** Matches creates, and the updates that change one of these parts or meet one of these further conditions. */
export function whenChanged(parts: Part[], ...further: string[]): MatchCondition[] {
  const changes = parts.map((part) => `${part("object")} != ${part("oldObject")}`);
  return [{ name: "verdict-may-change", expression: ["oldObject == null", ...changes, ...further].join(" || ") }];
}

/** A field of the spec, or `otherwise` where there is none, followed by more CEL. */
export function specField(name: string, otherwise: string, then = ""): Part {
  return (side) => `${side}.?spec.?${name}.orValue(${otherwise})${then}`;
}

/** The writes that change which hostnames an object has, or where they take effect. */
export const HOST_CHANGES: Match[] = [
  ...ROUTING_KINDS.map((resource): Match => ({
    resource,
    matchConditions: ({ config }) => whenHostsChange(resource, config),
  })),
  // A write to an Ingress's status can change its annotations. One to a custom resource's status cannot.
  {
    resource: INGRESSES,
    subresource: "status",
    operations: ["UPDATE"],
    matchConditions: ({ config }) => whenChanged([ingressClasses], setsAnnotation("metadata", keysIn(config))),
  },
];

const keysIn = (config: Config) => [...HOSTNAME_KEYS, ...extraAnnotations(config)];

const ingressClasses: Part = (side) =>
  `${JSON.stringify(INGRESS_CLASS_ANNOTATIONS)}.map(key, ${annotation(side, "metadata")})`;

function whenHostsChange({ kind }: Resource, config: Config): MatchCondition[] {
  const keys = keysIn(config);
  const annotated = setsAnnotation("metadata", keys);
  const listeners = specField("listeners", "[]", ".map(l, [l.?hostname, l.?protocol, l.?port])");

  switch (kind) {
    case "Gateway":
      return whenChanged(
        [listeners, specField("gatewayClassName", '""')],
        annotated,
        setsAnnotation("?spec.?infrastructure", keys),
      );
    case "ListenerSet":
    case "XListenerSet":
      return whenChanged([listeners, specField("parentRef", "{}")], annotated);
    case "Ingress":
      return whenChanged(
        [
          specField("rules", "[]", '.map(r, r.?host.orValue(""))'),
          specField("tls", "[]", ".map(t, t.?hosts.orValue([]))"),
          specField("ingressClassName", '""'),
          (side) => `${side}.?spec.?defaultBackend.hasValue()`,
          ingressClasses,
        ],
        annotated,
      );
    default:
      return whenChanged(
        [specField("hostnames", "[]"), specField("parentRefs", "[]"), specField("useDefaultGateways", '""')],
        annotated,
      );
  }
}

const annotation = (side: string, owner: string) => `${side}.${owner}.?annotations[?key].orValue("")`;

/** Whether an update adds or changes one of these annotations. Removing one brings in no hostname. */
function setsAnnotation(owner: string, keys: readonly string[]): string {
  const all = `object.${owner}.?annotations.orValue({})`;
  const differs = `${annotation("object", owner)} != ${annotation("oldObject", owner)}`;
  const matches = `key.matches("(?i)${patternFor(keys)}")`;
  return `${all}.size() > ${MOST_ANNOTATIONS} || ${all}.exists(key, ${differs} && ${matches})`;
}
