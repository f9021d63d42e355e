import { fieldsOf, listOf, textOf } from "../support/json.ts";
import type { Carrier } from "./carriers.ts";

export const INGRESS_CLASS_ANNOTATION = "kubernetes.io/ingress.class";

export interface Parent {
  field: string;
  group: string;
  kind: string;
  /** "*" stands for every namespace's default Gateways. */
  namespace: string;
  name: string;
}

/** What a route or ListenerSet attaches to, with the API's defaults filled in. */
export function parentsOf(object: Carrier, namespace: string): Parent[] {
  const spec = fieldsOf(object.spec);
  const parent = (field: string, reference: unknown): Parent => {
    const fields = fieldsOf(reference);
    return {
      field,
      group: textOf(fields["group"]) ?? "gateway.networking.k8s.io",
      kind: textOf(fields["kind"]) ?? "Gateway",
      namespace: textOf(fields["namespace"]) ?? namespace,
      name: textOf(fields["name"]) ?? "",
    };
  };
  if (object.kind === "ListenerSet") return [parent("spec.parentRef", spec["parentRef"])];

  const parents = listOf(spec["parentRefs"]).map((reference, index) => parent(`spec.parentRefs[${index}]`, reference));
  const defaults = spec["useDefaultGateways"] ?? "None";
  return defaults === "None" ? parents : [...parents, parent("spec.useDefaultGateways", { namespace: "*", name: "*" })];
}

/** Where an object's hostnames take effect: its parents, or its class. */
export function scopesOf(object: Carrier, namespace: string): string[] {
  const spec = fieldsOf(object.spec);
  if (object.kind === "Gateway") return [textOf(spec["gatewayClassName"]) ?? ""];
  if (object.kind === "Ingress") {
    const classes = [textOf(spec["ingressClassName"]), object.metadata?.annotations?.[INGRESS_CLASS_ANNOTATION]];
    return classes.some(Boolean) ? classes.filter((name) => name !== undefined) : [""];
  }
  return parentsOf(object, namespace).map(
    (parent) => `${parent.group}/${parent.kind}/${parent.namespace}/${parent.name}`,
  );
}
