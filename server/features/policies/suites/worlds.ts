// What the CEL policies of a suite can look up, where Kyverno's CLI gives them other than a cluster would.
import { kinds } from "../../../kube/kinds.ts";
import { isKind, type Resource } from "../../../kube/object.ts";
import { collectionOf } from "../background.ts";
import { isKubernetesOwn } from "../kinds.ts";
import type { Policy } from "../policy.ts";
import type { World } from "../world.ts";
import type { Suite } from "./suite.ts";

export function worldFor(policy: Policy, { world, params, served }: Suite): World {
  // `namespaceObject` is null unless the suite has that namespace.
  if (!isKubernetesOwn(policy))
    return { ...world, namespace: (name) => world.get(collectionOf(kinds.Namespace as Resource), name) };

  // The CLI finds a parameter by its name alone, so suites leave out its namespace, or the CRD that says it has none.
  const get: World["get"] = async (from, name) => {
    const ofKind = params.filter((one) => served.some((kind) => kind.plural === from.resource && isKind(one, kind)));
    return (await world.get(from, name)) ?? ofKind.find(({ metadata }) => metadata?.name === name);
  };
  return { ...world, get };
}
