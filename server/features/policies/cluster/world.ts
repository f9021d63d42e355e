// What a policy of the cluster reads: caches where the replica keeps one, and otherwise the API server.
import { AUDITOR } from "../../../audit/user.ts";
import { installationOf } from "../../../config/installation.ts";
import type { Config } from "../../../config/schema.ts";
import type { KubeClient } from "../../../kube/client.ts";
import type { Discovery } from "../../../kube/discovery.ts";
import { kinds } from "../../../kube/kinds.ts";
import { apiVersionOf, isName, splitApiVersion, type RawObject, type Resource } from "../../../kube/object.ts";
import { LIVE_READ_TIMEOUT, ReadBudget } from "../../../kube/read-budget.ts";
import { selects } from "../../../kube/selectors.ts";
import { ApiError } from "../../../kube/transport.ts";
import { LiveReads } from "../../../replica/live-reads.ts";
import { patientRation, sharedRations } from "../../../replica/rations.ts";
import { covers, isOfKind, type Lookup, type LookupScope } from "../../../rules/lookups.ts";
import type { RuleContext } from "../../../rules/rule.ts";
import { messageOf } from "../../../support/errors.ts";
import { readerIn } from "../../signatures/policies/judge.ts";
import type { Collection, World } from "../world.ts";
import { ACCESS_REVIEWS, reviewAccess } from "./access.ts";
import { callUrl, MOST_BYTES, readAtMost } from "./http.ts";

export type Context = RuleContext<RawObject, unknown>;
export type Kinds = Pick<Discovery, "find">;

/** At that version alone. Undefined if the cluster does not serve it. */
export function findKind(served: Kinds, { apiVersion = "", resource = "" }: Partial<Collection>): Resource | undefined {
  const { group, version } = splitApiVersion(apiVersion);
  const kind = served.find(group, resource);
  return kind?.versions.includes(version) ? { ...kind, versions: [version] } : undefined;
}

export function kindOf(served: Kinds, from: Collection): Resource {
  const kind = findKind(served, from);
  if (!kind) throw new Error(`the cluster serves no ${from.resource} in ${from.apiVersion}`);
  if (from.namespace && !isName(from.namespace)) throw new Error("the namespace is not the name of one");
  return kind;
}

/** Returns what makes the world of one call, for a policy of which the replica caches these lookups. */
export function clusterWorlds(client: KubeClient, served: Kinds, config: Config, mayCallUrls: boolean) {
  const own = installationOf(config.installation);
  // The right to read signing keys there covers these too, and a lookup's name may come from a tenant's object.
  const isOwnKey = ({ resource, namespace }: Collection, name: string) =>
    resource === "secrets" && namespace === own.namespace && [own.caSecret, own.leafSecret].includes(name);
  const [ofWrites, ofAudits] = [sharedRations(new ReadBudget()), patientRation(new ReadBudget(), LIVE_READ_TIMEOUT)];

  const rationOf = ({ user, namespace }: Context) =>
    user.username === AUDITOR.username ? ofAudits : ofWrites(namespace);
  const live = (context: Context) => new LiveReads(client, rationOf(context));

  function review<T>(context: Context, question: object, send: () => Promise<T>): Promise<T> {
    const explain = (error: unknown) => Promise.reject(new Error(`access review: ${messageOf(error)}`));
    return rationOf(context)(`review ${JSON.stringify(question)}`, () => send().catch(explain));
  }

  const shared: World & Partial<Caller> & ThisType<Caller> = {
    // A copy is quick only if it adds no key.
    cached: undefined,
    context: undefined,
    get(from, name) {
      const kind = kindOf(served, from);
      if (!isName(name) || (kind.namespaced && !from.namespace)) return undefined;
      if (isOwnKey(from, name)) throw new Error("no policy may read Gatehouse's own certificates");
      const { namespace } = from;
      return isCached(this, kind, { namespace, name })
        ? this.context.state.get(kind, name, namespace)
        : live(this.context).get(kind, { namespace, name });
    },
    list(from, matchLabels) {
      const kind = kindOf(served, from);
      const namespace = from.namespace || undefined;
      const labelSelector = { matchLabels };
      if (!isCached(this, kind, { namespace })) return live(this.context).list(kind, namespace, { labelSelector });
      return this.context.state
        .list(kind, namespace)
        .filter(({ metadata }) => selects(labelSelector, metadata?.labels));
    },
    post(to, object) {
      const { context } = this;
      if (!isAccessReview(to)) throw new Error("resource.Post can create only a SubjectAccessReview");
      return review(context, { object }, () => client.create(ACCESS_REVIEWS, object, { signal: context.signal }));
    },
    async read(path) {
      const json = await rationOf(this.context)(`path ${path}`, async () => {
        const { statusCode, body } = await client.transport.open({ path, signal: this.context.signal });
        const text = await readAtMost(MOST_BYTES, body);
        if (statusCode !== 200) throw new ApiError(statusCode, text);
        return text;
      });
      return JSON.parse(json) as unknown;
    },
    namespace(name) {
      return this.context.state.get(kinds.Namespace, name) as Promise<RawObject | undefined>;
    },
    authorize(question) {
      const { context } = this;
      return review(context, { question, user: context.user }, () =>
        reviewAccess(client, question, context.user, context.signal),
      );
    },
    images() {
      return readerIn(this.context);
    },
    http(request) {
      if (mayCallUrls) return callUrl(request, this.context.signal);
      throw new Error("this command calls no URL for a policy. Read the scheduled audit's reports");
    },
  };
  return (cached: readonly Lookup[], context: Context): World & Caller => ({ ...shared, cached, context });
}

/** All that differs between the worlds of two calls. They share their methods, since most rules call none. */
interface Caller {
  cached: readonly Lookup[];
  context: Context;
}

const isCached = ({ cached }: Caller, kind: Resource, read: LookupScope) =>
  cached.some((one) => isOfKind(one, kind) && one.versions[0] === kind.versions[0] && covers(one.scope, read));

export const isAccessReview = ({ apiVersion, resource }: Partial<Collection>) =>
  apiVersion === apiVersionOf(ACCESS_REVIEWS) && resource === ACCESS_REVIEWS.plural;
