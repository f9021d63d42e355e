// A Pod's containers one at a time, so that a rule that stops early has not listed a hundred thousand of them.
import type { k8s, Pod } from "../../../api.ts";

const LASTING = ["containers", "initContainers"] as const;
export const CONTAINER_LISTS = [...LASTING, "ephemeralContainers"] as const;

export function* containersIn(
  { spec }: Pod,
  lists: readonly (typeof CONTAINER_LISTS)[number][] = CONTAINER_LISTS,
): Generator<{ container: k8s.V1Container; field: string }> {
  for (const list of lists) {
    for (const [index, container] of (spec?.[list] ?? []).entries())
      yield { container, field: `spec.${list}[${index}]` };
  }
}

/** All but the ephemeral containers, which may have no resources or ports. */
export const lastingContainers = (pod: Pod) => containersIn(pod, LASTING);
