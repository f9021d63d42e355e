import type { Resource } from "../../admission/object.ts";
import type { MatchCondition } from "../../admission/rule.ts";
import type { Config } from "../../config/schema.ts";
import { INGRESS_CLASS_ANNOTATION } from "../../hostnames/attachment.ts";
import { HOSTNAME_ANNOTATIONS, WWW_REDIRECT_ANNOTATION } from "../../hostnames/carriers.ts";
import { listOf } from "../../support/json.ts";

/** CEL for one part of `object` or `oldObject`. */
type Part = (side: string) => string;

/** Matches creates, and the updates that change one of these parts. */
export function whenChanged(parts: Part[]): MatchCondition[] {
  const changes = parts.map((part) => `${part("object")} != ${part("oldObject")}`);
  return [{ name: "verdict-may-change", expression: ["oldObject == null", ...changes].join(" || ") }];
}

/** Matches the writes that change which hostnames an object has, or where they take effect. */
export function whenHostsChange({ kind }: Resource, config: Config): MatchCondition[] {
  const added = listOf(config.rules["hostname-ownership"]?.["annotations"]).map(String);
  const ofIngress = kind === "Ingress" ? [INGRESS_CLASS_ANNOTATION, WWW_REDIRECT_ANNOTATION] : [];
  const keys = JSON.stringify([...HOSTNAME_ANNOTATIONS, ...ofIngress, ...added]);
  const annotations: Part = (side) => `${keys}.map(key, ${side}.metadata.?annotations[?key].orValue(""))`;
  return whenChanged([...specParts(kind), annotations]);
}

function specParts(kind: string): Part[] {
  const field = (name: string, otherwise: string, then = ""): Part => {
    return (side) => `${side}.?spec.?${name}.orValue(${otherwise})${then}`;
  };
  const listeners = field("listeners", "[]", ".map(l, [l.?hostname, l.?protocol, l.?port])");
  switch (kind) {
    case "Gateway":
      return [listeners, field("gatewayClassName", '""')];
    case "ListenerSet":
      return [listeners, field("parentRef", "{}")];
    case "Ingress":
      return [
        field("rules", "[]", '.map(r, r.?host.orValue(""))'),
        field("tls", "[]", ".map(t, t.?hosts.orValue([]))"),
        field("ingressClassName", '""'),
        (side) => `${side}.?spec.?defaultBackend.hasValue()`,
      ];
    default:
      return [field("hostnames", "[]"), field("parentRefs", "[]"), field("useDefaultGateways", '""')];
  }
}
