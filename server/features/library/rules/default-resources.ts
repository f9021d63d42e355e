// Gives each container the requests and limits that it does not state.
import { amountOf, definePodRule, z, type k8s } from "../../../api.ts";
import { allOf, anyOf, everyContainer, literal, valueAt } from "../shared/cel.ts";
import { lastingContainers } from "../shared/containers.ts";
import { BARE_POD } from "../shared/probe.ts";
import { positiveQuantity } from "../shared/quantity.ts";

const quantities = z.partialRecord(z.enum(["cpu", "memory", "ephemeral-storage"]), positiveQuantity);

const DEFAULTS = { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "512Mi" } };

const schema = z.strictObject({
  requests: quantities.default(DEFAULTS.requests),
  limits: quantities.default(DEFAULTS.limits),
});

export const defaultResources = definePodRule({
  name: "default-resources",
  optIn: true,
  updates: ["spec"],
  options: schema,

  mutate(pod, { options }) {
    // Its containers share what the Pod states, and their own defaults could add up to more than that.
    if (Object.keys({ ...pod.spec.resources?.requests, ...pod.spec.resources?.limits }).length > 0) return;
    for (const { container } of lastingContainers(pod)) fillIn(container, options);
  },

  skipIf({ options: { requests, limits } }) {
    const states = (section: string, name: string) => `${literal(name)} in ${valueAt(`c.resources.${section}`, "{}")}`;
    const isComplete = allOf(
      ...Object.keys(requests).map((name) => anyOf(states("requests", name), states("limits", name))),
      ...Object.keys(limits).map((name) => states("limits", name)),
    );
    return anyOf(
      everyContainer(isComplete, ["initContainers"]),
      ...["requests", "limits"].map((section) => `${valueAt(`object.spec.resources.${section}`, "{}")}.size() > 0`),
    );
  },

  probe: { object: BARE_POD, options: DEFAULTS },
});

function fillIn(container: Pick<k8s.V1Container, "resources">, { requests, limits }: z.output<typeof schema>): void {
  const stated = (section: "requests" | "limits", name: string) => container.resources?.[section]?.[name] ?? undefined;
  const set = (section: "requests" | "limits", name: string, quantity: string) => {
    ((container.resources ??= {})[section] ??= {})[name] = quantity;
  };
  for (const [name, quantity] of Object.entries(requests)) {
    // Kubernetes makes a limit the request, if there is no other.
    if ((stated("requests", name) ?? stated("limits", name)) === undefined) set("requests", name, quantity);
  }
  for (const [name, quantity] of Object.entries(limits)) {
    if (stated("limits", name) !== undefined) continue;
    // A limit below the request would make the Pod invalid.
    const request = stated("requests", name) ?? "0";
    set("limits", name, amountOf(request) > amountOf(quantity) ? request : quantity);
  }
}
