// What a policy reads while the controller runs it.
import { AUDITOR } from "../../audit/user.ts";
import type { User } from "../../kube/admission-review.ts";
import type { Ref } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { isName, type RawObject, type Resource } from "../../kube/object.ts";
import { selects } from "../../kube/selectors.ts";
import { Confinement } from "../policies/cluster/tenants/confine.ts";
import { clusterWorlds, findKind, kindOf, type Context } from "../policies/cluster/world.ts";
import type { Policy } from "../policies/policy.ts";
import type { World } from "../policies/world.ts";
import { getOfServed } from "./confirm.ts";
import type { Shared } from "./job.ts";
import { lookupsOf } from "./rights.ts";

/** Returns what gives a policy its `worldFor`. A tenant's is confined by the same code as in a replica. */
export function backgroundWorlds({ client, api, config }: Shared) {
  const confinement = new Confinement(client, api);
  const ofCluster = clusterWorlds(client, api, config, true);

  return (policy: Policy, signal: AbortSignal) => {
    const { namespace } = policy;
    const get = (kind: Resource, ref: Ref) => getOfServed(client, kind, ref, signal);
    const state = { get: (kind: Resource, name: string) => get(kind, { name }) };
    const contextOf = (user: User) => ({ user, signal, state, namespace: namespace ?? "" }) as unknown as Context;

    return async (user: User): Promise<World> => {
      if (namespace) {
        if (!(await confinement.turns.waitFor(namespace, signal))) signal.throwIfAborted();
        const readable = lookupsOf(policy).flatMap((lookup) => findKind(api, lookup) ?? []);
        return confinement.world(namespace, readable, contextOf(user));
      }
      return {
        // As an audit does, these wait for their turn to read.
        ...ofCluster([], contextOf(AUDITOR)),
        authorize: (question) => ofCluster([], contextOf(user)).authorize(question),
        namespace: (name) => get(kinds.Namespace as Resource, { name }),
        get(from, name) {
          const kind = kindOf(api, from);
          return isName(name) && (from.namespace || !kind.namespaced) ? get(kind, { ...from, name }) : undefined;
        },
        async list(from, matchLabels): Promise<RawObject[]> {
          const all = await client.list(kindOf(api, from), { namespace: from.namespace, signal });
          return all.filter(({ metadata }) => selects({ matchLabels }, metadata?.labels));
        },
      };
    };
  };
}

const LOOKUPS = ["get", "list", "namespace", "read", "post", "authorize", "http"];

/** A policy may swallow a failed lookup, with a default or an `||`. What it then asks for must not be acted on. */
export class Reading {
  readonly world: World;
  /** Whether the verdict rests on more than the request and its namespace. */
  hasLookedUp = false;
  #failure?: { error: unknown };

  constructor(world: World) {
    const watched = Object.entries(world).map(([name, member]: [string, unknown]) => {
      if (typeof member !== "function" || !LOOKUPS.includes(name)) return [name, member];
      const ask = async (...args: unknown[]) => {
        this.hasLookedUp ||= name !== "namespace";
        try {
          return (await member.apply(world, args)) as unknown;
        } catch (error) {
          if (name !== "http") this.#failure ??= { error };
          throw error;
        }
      };
      return [name, ask];
    });
    this.world = Object.fromEntries(watched) as World;
  }

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure.error;
  }
}
