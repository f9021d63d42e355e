// The one place that confines a tenant's policy while it runs: what it judges, what it reads, and for how long.
import { AUDITOR } from "../../../../audit/user.ts";
import type { ActiveRule, Call } from "../../../../engine/active-rule.ts";
import { pathOf, type KubeClient } from "../../../../kube/client.ts";
import { kinds } from "../../../../kube/kinds.ts";
import { isName, resourceName, type RawObject, type Resource } from "../../../../kube/object.ts";
import { LIVE_READ_TIMEOUT, ReadBudget } from "../../../../kube/read-budget.ts";
import { selects } from "../../../../kube/selectors.ts";
import { ApiError } from "../../../../kube/transport.ts";
import { MIB } from "../../../../support/bytes.ts";
import { withDeadline } from "../../../../support/time.ts";
import { tenantsReaderIn } from "../../../signatures/policies/judge.ts";
import type { Collection, World } from "../../world.ts";
import { readAtMost } from "../http.ts";
import { kindOf, type Context, type Kinds } from "../world.ts";
import { OUT_OF_TIME, Turns } from "./turns.ts";

/** A fortieth of what the API server gives a policy: some milliseconds, and so the longest that another write waits. */
const COST_BUDGET = 250_000;

const MOST_BYTES_READ = MIB;

const refuse = (what: string) => (): never => {
  throw new Error(`a namespaced policy cannot ${what}`);
};

/** An audit has an account of its own, so that it takes no time from the namespace's writes. */
const accountOf = (namespace: string, { username }: { username?: string } = {}) =>
  username === AUDITOR.username ? `audit ${namespace}` : namespace;

export class Confinement {
  readonly turns = new Turns();
  readonly #client: KubeClient;
  readonly #kinds: Kinds;
  readonly #budget = new ReadBudget();
  /** By account, its last read. One at a time bounds the memory that they take. */
  readonly #reading = new Map<string, Promise<unknown>>();

  constructor(client: KubeClient, served: Kinds) {
    this.#client = client;
    this.#kinds = served;
  }

  rule(rule: ActiveRule, namespace: string): ActiveRule {
    const run = async (call: Call) => {
      const { request, deadline } = call.review;
      if (request.namespace !== namespace) return { ms: 0 };
      const account = accountOf(namespace, request.userInfo);
      const hasTurn = await (account === namespace
        ? this.turns.take(account)
        : this.turns.waitFor(account, deadline.signal));
      return hasTurn ? rule.run(call) : { ms: 0, failure: { reason: OUT_OF_TIME } };
    };
    return { ...rule, tenant: namespace, run };
  }

  /** `readable` are the kinds that the policy names, for which its author's rights were checked. */
  world(namespace: string, readable: readonly Resource[], context: Context): World {
    const account = accountOf(namespace, context.user);
    const afterWait = async <T>(answer: Promise<T>): Promise<T> => {
      await answer.catch(() => {});
      // Not an error, which would fail one expression and let the policy run on. The call ends at its deadline.
      return (await this.turns.waitFor(account, context.signal)) ? answer : new Promise<never>(() => {});
    };
    const read = async (from: Collection, name?: string) => {
      const kind = kindOf(this.#kinds, from);
      const isNamed = readable.some((one) => resourceName(one) === resourceName(kind));
      if (from.namespace !== namespace || !kind.namespaced) refuse("read outside its namespace")();
      if (!isNamed) refuse(`read ${resourceName(kind)}`)();
      const text = await afterWait(this.#read(account, pathOf(kind, { namespace, name }), context.signal));
      return { kind, found: text === undefined ? undefined : (JSON.parse(text) as RawObject) };
    };
    return {
      get: async (from, name) => (isName(name) ? (await read(from, name)).found : undefined),
      async list(from, matchLabels) {
        const { kind, found } = await read(from);
        const items = (found?.["items"] ?? []) as RawObject[];
        const selected = items.filter(({ metadata }) => selects({ matchLabels }, metadata?.labels));
        return selected.map((item) => ({ ...item, apiVersion: from.apiVersion, kind: kind.kind }));
      },
      namespace: () => afterWait(context.state.get(kinds.Namespace, namespace) as Promise<RawObject | undefined>),
      post: refuse("create anything"),
      authorize: refuse("use authorizer"),
      globalContext: refuse("read a global context"),
      http: refuse("call a URL"),
      images: () => tenantsReaderIn(context, afterWait),
      costBudget: COST_BUDGET,
    };
  }

  /** Live, since a cache would hold every namespace's objects. It is parsed later, in the namespace's own time. */
  async #read(account: string, path: string, parent: AbortSignal): Promise<string | undefined> {
    if (!this.#budget.take(account)) throw new Error("this namespace's policies make too many lookups at once");
    const send = async (signal: AbortSignal) => {
      const { statusCode, body } = await this.#client.transport.open({ path, signal });
      const text = await readAtMost(MOST_BYTES_READ, body);
      if (statusCode !== 200 && statusCode !== 404) throw new ApiError(statusCode, text);
      return statusCode === 200 ? text : undefined;
    };
    const start = () => withDeadline(LIVE_READ_TIMEOUT, parent, send);
    const reading = Promise.resolve(this.#reading.get(account)).then(start, start);
    this.#reading.set(account, reading);
    return reading.finally(() => this.#reading.get(account) === reading && this.#reading.delete(account));
  }
}
