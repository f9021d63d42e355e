// The scheduler knows what each container needs, and none can take all of a node's memory.
import { amountOf, definePodRule, type k8s } from "../../../api.ts";
import { allOf, anyOf, everyContainer, valueAt } from "../shared/cel.ts";
import { lastingContainers } from "../shared/containers.ts";
import { BARE_POD } from "../shared/probe.ts";

const NEEDS = [
  { code: "requests", name: "cpu", example: "100m", message: "This container requests no CPU." },
  { code: "requests", name: "memory", example: "128Mi", message: "This container requests no memory." },
  { code: "limits", name: "memory", example: "512Mi", message: "This container has no memory limit." },
] as const;

type Need = (typeof NEEDS)[number];

export const requiredResources = definePodRule({
  name: "required-resources",
  severity: "medium",
  category: "Workloads",
  optIn: true,
  codes: ["requests", "limits"],
  // What an old Pod lacks here gives a new image or a debug container no privilege.
  ratchet: true,

  *validate(pod) {
    const needs = NEEDS.filter((need) => !meets(pod.spec.resources, need));
    for (const { container, field } of lastingContainers(pod)) {
      for (const need of needs) {
        if (meets(container.resources, need)) continue;
        const { code, name, example, message } = need;
        const remedy = `Set it above zero, as in "resources: {${code}: {${name}: ${example}}}".`;
        yield { code, field: `${field}.resources.${code}.${name}`, message, remedy };
      }
    }
  },

  skipIf: everyContainer(allOf(...NEEDS.map((need) => anyOf(meetsInCel("c", need), meetsInCel("object.spec", need)))), [
    "initContainers",
  ]),

  probe: { object: BARE_POD },
});

/** A missing request defaults to the limit, though only in the Pod, not in its template. Zero means none. */
function meets(resources: k8s.V1ResourceRequirements | undefined, { code, name }: Need): boolean {
  return amountOf(resources?.[code]?.[name] ?? resources?.limits?.[name] ?? 0) > 0;
}

/** The API server writes every zero as "0", and no other quantity with a zero in front. */
function meetsInCel(owner: string, { code, name }: Need): string {
  const limit = valueAt(`${owner}.resources.limits.${name}`, '"0"');
  return `string(${code === "limits" ? limit : valueAt(`${owner}.resources.requests.${name}`, limit)}) >= "1"`;
}
