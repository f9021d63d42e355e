// Outside platform namespaces, nothing may get traffic without naming a host, or ownership could be sidestepped.
import type { RawObject } from "../../../kube/object.ts";
import { defineRule } from "../../../rules/define.ts";
import type { Violation } from "../../../rules/rule.ts";
import { fieldsOf, listOf, textOf } from "../../../support/json.ts";
import { includes, parentsOf, scopesOf } from "../model/attachment.ts";
import { eachItem } from "../model/hosts.ts";
import { hasListeners } from "../model/resources.ts";
import { HOST_CHANGES } from "./shared/conditions.ts";
import { routingObject } from "./shared/samples.ts";

export const hostnameRequired = defineRule({
  name: "hostname-required",
  severity: "medium",
  category: "Hostnames",
  // An object with no host gets the unclaimed names too, so a Config that denies those asks for this.
  mode: ({ domains }) => (domains.unclaimed === "Deny" ? "enforce" : "warn"),
  excusable: false,
  match: HOST_CHANGES,
  probe: HOST_CHANGES.map(({ resource, subresource }) => ({ object: routingObject(resource, undefined), subresource })),

  validate(object, { namespace, config, oldObject }) {
    if (config.platformNamespaces.includes(namespace)) return [];
    if (object.kind === "Ingress") return catchAllRules(object, namespace);
    if (hasListeners(object.kind)) return catchAllListeners(object, namespace);
    return foreignParents(object, oldObject, namespace);
  },
});

const isNamed = (hostname: unknown) => Boolean(textOf(hostname)?.trim() ?? hostname);

/** A route with no hostnames takes on those of its listeners, present and future. */
function foreignParents(route: RawObject, stored: RawObject | undefined, namespace: string): Violation[] {
  if (listOf(fieldsOf(route["spec"])["hostnames"]).some(isNamed)) return [];
  const attached = stored ? parentsOf(stored, namespace) : [];
  return parentsOf(route, namespace)
    .filter((parent) => parent.namespace !== namespace)
    .filter(({ group, kind }) => !(kind === "Service" && (group === "" || group === "core")))
    .map((parent) => ({
      code: "foreign-parent",
      field: parent.field,
      value: `${parent.kind} ${parent.namespace}/${parent.name}`,
      message: "A route with no hostnames would get every hostname of this parent, which is in another namespace.",
      remedy: "List the route's hostnames under spec.hostnames.",
      // An old route may keep the listeners that it has. Each further one would bring it another hostname.
      scopes: !stored || attached.some((old) => includes(old, parent)) ? [] : ["more listeners"],
    }));
}

function* catchAllListeners(object: RawObject, namespace: string): Generator<Violation> {
  for (const [field, { hostname, protocol, port }] of eachItem(fieldsOf(object["spec"]), "listeners")) {
    if (isNamed(hostname) || protocol === "TCP" || protocol === "UDP") continue;
    yield {
      code: "listener",
      field,
      value: { protocol, port },
      message: "A listener with no hostname accepts every hostname.",
      remedy: "Give it a hostname, or a wildcard below a Domain of yours.",
      scopes: scopesOf(object, namespace),
    };
  }
}

function* catchAllRules(ingress: RawObject, namespace: string): Generator<Violation> {
  const spec = fieldsOf(ingress["spec"]);
  const scopes = scopesOf(ingress, namespace);
  let hasHost = false;
  for (const [field, { host }] of eachItem(spec, "rules")) {
    hasHost ||= isNamed(host);
    if (isNamed(host)) continue;
    yield {
      code: "ingress-rule",
      field: `${field}.host`,
      message: "A rule with no host matches every hostname.",
      remedy: "Give it a host.",
      scopes,
    };
  }
  if (spec["defaultBackend"] && !hasHost) {
    yield {
      code: "default-backend",
      field: "spec.defaultBackend",
      message: "A default backend with no host gets every request that nothing else matches.",
      remedy: "Add a rule with a host.",
      scopes,
    };
  }
}
