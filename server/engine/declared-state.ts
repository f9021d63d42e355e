import { keyOf, resourceName, type KubeObject, type Resource } from "../kube/object.ts";
import { selects } from "../kube/selectors.ts";
import { covers, describeLookup, isOfKind, type Lookup, type LookupScope } from "../rules/lookups.ts";
import type { LiveOptions, State } from "../rules/state.ts";
import type { RuleDescription } from "./active-rule.ts";

/** Holds a rule to its lookups. What they leave out is not cached, and would otherwise read as absent. */
export class DeclaredState implements State {
  readonly #rule: RuleDescription;
  readonly #state: State;

  constructor(rule: RuleDescription, state: State) {
    this.#rule = rule;
    this.#state = state;
  }

  get<T extends KubeObject>(kind: Resource<T>, name: string, given?: string) {
    if (kind.namespaced && !given) throw new Error(`it reads a ${kind.kind} without giving a namespace`);
    const read = { name, namespace: namespaceIn(kind, given) };
    const { lookups } = this.#rule;
    const plain = lookups.find((one) => isOfKind(one, kind) && covers(one.scope, read));
    if (plain) return this.#state.get(within(kind, plain), name, read.namespace);

    // Only the object's own labels can tell whether a lookup by selector has it.
    const bySelector = lookups.filter(
      (one) => isOfKind(one, kind) && covers({ ...one.scope, labelSelector: undefined }, read),
    );
    if (!bySelector[0]) throw outside(kind, read, lookups);
    return this.#state.get(within(kind, bySelector[0]), name, read.namespace).then((found) => {
      if (!found || bySelector.some(({ scope }) => selects(scope?.labelSelector, found.metadata?.labels))) return found;
      throw outside(kind, read, lookups);
    });
  }

  list<T extends KubeObject>(kind: Resource<T>, given?: string, { labelSelector }: LiveOptions = {}) {
    const namespace = namespaceIn(kind, given);
    const all = this.#state.list(declared(kind, { namespace, labelSelector }, this.#rule.lookups), namespace);
    return labelSelector ? all.filter(({ metadata }) => selects(labelSelector, metadata?.labels)) : all;
  }

  live<T extends KubeObject>(kind: Resource<T>, given?: string, options?: LiveOptions) {
    const { lookups, liveLookups } = this.#rule;
    const namespace = namespaceIn(kind, given);
    const read = { namespace, labelSelector: options?.labelSelector };
    return this.#state.live(declared(kind, read, [...lookups, ...liveLookups]), namespace, options);
  }

  of<T extends object>(type: new () => T): T {
    return this.#state.of(type);
  }
}

const namespaceIn = ({ namespaced }: Resource<KubeObject>, given?: string) => (namespaced ? given : undefined);

const within = <T extends KubeObject>(kind: Resource<T>, { scope }: Lookup): Lookup<T> =>
  scope ? { ...kind, scope } : kind;

function declared<T extends KubeObject>(kind: Resource<T>, read: LookupScope, lookups: readonly Lookup[]): Lookup<T> {
  const lookup = lookups.find((one) => isOfKind(one, kind) && covers(one.scope, read));
  if (!lookup) throw outside(kind, read, lookups);
  return within(kind, lookup);
}

function outside(kind: Resource<KubeObject>, read: LookupScope, lookups: readonly Lookup[]): Error {
  const own = lookups.filter((one) => isOfKind(one, kind)).map(describeLookup);
  if (own.length === 0) return new Error(`it reads ${resourceName(kind)} without listing that kind under lookups`);
  const what = read.name ? `the ${kind.kind} ${keyOf(read)}` : `all ${describeLookup({ ...kind, scope: read })}`;
  return new Error(`it reads ${what}, but its lookups have only ${own.join(", and ")}. Read less, or widen them`);
}
