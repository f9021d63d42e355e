// The world of a policy that runs with no cluster: some objects, and nothing else.
import { kinds } from "../../../kube/kinds.ts";
import { NAME_LABEL } from "../../../kube/matching.ts";
import { splitApiVersion, type RawObject, type Resource } from "../../../kube/object.ts";
import { selects } from "../../../kube/selectors.ts";
import type { State } from "../../../rules/state.ts";
import type { Collection, World } from "../world.ts";

const needsCluster = (what: string) => () => {
  throw new Error(`${what} needs a cluster`);
};

/** Of two objects with one name, `get` gives that of the earlier state. */
export function worldAmong(states: readonly State[], served: readonly Resource[]): World {
  const kindOf = ({ apiVersion, resource }: Collection) =>
    served.find(({ group, plural }) => plural === resource && group === splitApiVersion(apiVersion).group);

  async function get(kind: Resource | undefined, name: string, namespace?: string) {
    if (!kind || (kind.namespaced && !namespace)) return undefined;
    const found = await Promise.all(
      states.map((state) => state.get(kind, name, kind.namespaced ? namespace : undefined)),
    );
    return found.find(Boolean);
  }

  return {
    get: (from, name) => get(kindOf(from), name, from.namespace),
    list(from, matchLabels) {
      const kind = kindOf(from);
      const all = kind
        ? states.flatMap((state) => state.list(kind, (kind.namespaced && from.namespace) || undefined))
        : [];
      return all.filter(({ metadata }) => selects({ matchLabels }, metadata?.labels));
    },
    namespace: async (name) => (await get(kinds.Namespace as Resource, name)) ?? namespaceWith(name),
    post: needsCluster("resource.Post"),
    authorize: needsCluster("the authorizer"),
    http: needsCluster("http"),
  };
}

export function namespaceWith(name: string, labels = {}): RawObject {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name, labels: { ...labels, [NAME_LABEL]: name } } };
}
