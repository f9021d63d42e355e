// Outside platform namespaces, Gateways keep to the classes, ports and reach that the Config allows.
import { z } from "zod";
import { defineRule } from "../../../rules/define.ts";
import type { Violation } from "../../../rules/rule.ts";
import { fieldsOf, textOf } from "../../../support/json.ts";
import { scopesOf } from "../model/attachment.ts";
import { items } from "../model/hosts.ts";
import { LISTENER_KINDS } from "../model/resources.ts";
import { specField, whenChanged } from "./shared/conditions.ts";
import { routingObject } from "./shared/samples.ts";

export const gatewayListeners = defineRule({
  name: "gateway-listeners",
  severity: "medium",
  category: "Hostnames",
  codes: ["class", "port", "reach"],
  optIn: true,
  // A list that is left out allows anything.
  options: z.strictObject({
    classes: z.array(z.string()).optional(),
    listeners: z.array(z.strictObject({ protocol: z.string(), port: z.int().min(1).max(65535) })).optional(),
    allowedRoutes: z.array(z.enum(["Same", "Selector", "All"])).optional(),
  }),
  match: LISTENER_KINDS.map((resource) => ({
    resource,
    matchConditions: whenChanged([
      specField("gatewayClassName", '""'),
      specField("parentRef", "{}"),
      specField("listeners", "[]", ".map(l, [l.?protocol, l.?port, l.?hostname, l.?allowedRoutes.?namespaces.?from])"),
    ]),
  })),
  probe: LISTENER_KINDS.map((kind) => ({
    object: routingObject(kind, "gatehouse-probe.invalid"),
    options: { listeners: [] },
  })),

  validate(object, { namespace, config, options }) {
    if (config.platformNamespaces.includes(namespace)) return [];
    const spec = fieldsOf(object["spec"]);
    const parents = scopesOf(object, namespace);
    const violations: Violation[] = [];
    const expect = (code: string, field: string, value: string, allowed?: string[], scopes = parents) => {
      if (!allowed || allowed.includes(value)) return;
      const remedy = allowed.length > 0 ? `Use one of: ${allowed.join(", ")}.` : "Ask the platform team to allow it.";
      violations.push({ code, field, value, scopes, message: "This is not allowed in this cluster.", remedy });
    };

    if (object.kind === "Gateway") {
      expect("class", "spec.gatewayClassName", textOf(spec["gatewayClassName"]) ?? "", options.classes);
    }
    const pairs = options.listeners?.map(({ protocol, port }) => `${protocol}/${port}`);
    for (const [field, { protocol, port, hostname, allowedRoutes }] of items(spec, "listeners")) {
      const from = textOf(fieldsOf(fieldsOf(allowedRoutes)["namespaces"])["from"]) ?? "Same";
      expect("port", field, `${String(protocol)}/${String(port)}`, pairs);
      // One old listener that is open too wide does not excuse the next.
      const scopes = [...parents, JSON.stringify([protocol, port, hostname])];
      expect("reach", `${field}.allowedRoutes.namespaces.from`, from, options.allowedRoutes, scopes);
    }
    return violations;
  },
});
