// While a replica's caches are too old to trust, it reads what one request needs. A claim is named after its domain,
// so a hostname costs one read for each of its labels.
import type { Deadline } from "../../../engine/deadline.ts";
import type { WatchContext } from "../../../feature.ts";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import type { Ref } from "../../../kube/client.ts";
import { isKind, type KubeObject, type Resource } from "../../../kube/object.ts";
import { LIVE_READ_TIMEOUT } from "../../../kube/read-budget.ts";
import { StateUnavailable } from "../../../rules/state.ts";
import { messageOf } from "../../../support/errors.ts";
import { fieldsOf, textOf } from "../../../support/json.ts";
import { pause, withDeadline } from "../../../support/time.ts";
import { extraAnnotations } from "../config.ts";
import { summarize } from "../model/domain-index.ts";
import { claimOf, type DomainClaim } from "../model/domain.ts";
import { eachHost } from "../model/hosts.ts";
import { isDnsName, lineagesOf, type Host } from "../model/names.ts";
import { access, policyOf } from "../model/ownership.ts";
import { DOMAIN_CLAIMS, DOMAINS, ROUTING_KINDS } from "../model/resources.ts";
import { HostnameState } from "../model/state.ts";
import type { Caches } from "./caches.ts";
import { costOfReading, type LiveDomains } from "./live-domains.ts";
import { RecentClaims } from "./recent-claims.ts";
import { awaitsDecision } from "./undecided.ts";

/** A write that needs more reads than this waits for the caches. */
const MOST_NAMES = 64;

/** How often to look again at a Domain that is being decided. */
const POLL_INTERVAL = 200;

export class LiveState {
  readonly #context: WatchContext;
  readonly #caches: Caches;
  readonly #live: LiveDomains;
  readonly #claims: RecentClaims;

  constructor(context: WatchContext, caches: Caches, live: LiveDomains) {
    this.#context = context;
    this.#caches = caches;
    this.#live = live;
    this.#claims = new RecentClaims(context.client);
  }

  /** As much of the state as the rules read for this request. It rejects with StateUnavailable, or not at all. */
  async readFor(request: AdmissionRequest, deadline: Deadline): Promise<HostnameState> {
    try {
      return await this.#read(request, deadline);
    } catch (error) {
      throw error instanceof StateUnavailable ? error : new StateUnavailable(messageOf(error));
    }
  }

  async #read({ object, namespace = "" }: AdmissionRequest, deadline: Deadline): Promise<HostnameState> {
    const { config } = this.#context;
    if (object && isKind(object, DOMAINS)) {
      // Claims below the name are not found this way. The controller declines a Domain that they are in the way of.
      return this.#withDomains(
        namespace,
        claimableAt([textOf(fieldsOf(object["spec"])["domainName"]) ?? ""]),
        deadline,
      );
    }
    const isRouting = object && ROUTING_KINDS.some((kind) => isKind(object, kind));
    if (!isRouting || config.platformNamespaces.includes(namespace)) return new HostnameState();

    const hosts = distinctHosts(eachHost(object, extraAnnotations(config)));
    const names = claimableAt(hosts.map(({ name }) => name));
    const claims = await Promise.all(names.map((name) => this.#claims.named(name)));
    const recent = await this.#withClaimsBelow(stateOf(claims), hosts);
    if (hosts.every((host) => access(recent.claims, namespace, host, policyOf(config)) === "allowed")) return recent;
    return this.#withClaimsBelow(await this.#withDomains(namespace, names, deadline), hosts);
  }

  /** Under `unclaimed: Allow`, a wildcard with no claim above it is judged by all the claims below it. */
  async #withClaimsBelow(state: HostnameState, hosts: Host[]): Promise<HostnameState> {
    const isHeld = (name: string) => state.claims.covering(name).some((claim) => claim.state !== "Pending");
    const isOpen = this.#context.config.domains.unclaimed === "Allow";
    if (!isOpen || hosts.every(({ name, wildcard }) => !wildcard || isHeld(name))) return state;
    for (const claim of await this.#claims.all()) {
      if (!state.claims.get(claim.metadata.name)) state.setClaim(claim.metadata.name, claimOf(claim));
    }
    return state;
  }

  /** The claims at these names and the Domains that bear on them, once those are decided or time is nearly up. */
  async #withDomains(namespace: string, names: string[], deadline: Deadline): Promise<HostnameState> {
    const count = this.#caches.countIn(namespace);
    for (;;) {
      if (!this.#context.budget.take(namespace, costOfReading(count))) {
        throw new StateUnavailable("too many live reads at once to ask for Domains");
      }
      const { domains: own } = await this.#live.inNamespace(namespace, count);
      if (!own) throw new StateUnavailable("the namespace has too many Domains to list");
      const claims = await Promise.all(names.map((name) => this.#get(DOMAIN_CLAIMS, { name })));
      const foreign = claims.flatMap((claim) => (claim && claim.spec.namespace !== namespace ? [claim.spec] : []));
      const holders = await Promise.all(
        foreign.map(({ namespace, source }) => this.#get(DOMAINS, { namespace, name: source?.name })),
      );

      const state = stateOf(claims);
      for (const domain of [...own, ...holders.flatMap((holder) => (holder ? summarize(holder) : []))]) {
        state.setDomain(domain);
      }
      if (!awaitsDecision(state, namespace, names) || deadline.remaining() < 2 * POLL_INTERVAL) return state;
      await pause(POLL_INTERVAL);
    }
  }

  #get<T extends KubeObject>(kind: Resource<T>, ref: Ref): Promise<T | undefined> {
    return withDeadline(LIVE_READ_TIMEOUT, undefined, (signal) => this.#context.client.get(kind, ref, { signal }));
  }
}

/** The names at and above these that a claim could have. */
function claimableAt(names: string[]): string[] {
  const claimable = lineagesOf(names).filter((name) => name.includes(".") && isDnsName(name));
  if (claimable.length > MOST_NAMES) throw new StateUnavailable("the write has too many hostnames to read one by one");
  return claimable;
}

function stateOf(claims: (DomainClaim | undefined)[]): HostnameState {
  const state = new HostnameState();
  for (const claim of claims) if (claim) state.setClaim(claim.metadata.name, claimOf(claim));
  return state;
}

/** Each costs live reads. A write with more waits for a replica whose caches are current. */
const MOST_HOSTS = 1000;

function distinctHosts(hosts: Iterable<Host>): Host[] {
  const distinct = new Map<string, Host>();
  for (const host of hosts) {
    if (distinct.set(`${host.name} ${host.wildcard}`, host).size <= MOST_HOSTS) continue;
    throw new StateUnavailable(`the claims of more than ${MOST_HOSTS} hostnames cannot be read by name`);
  }
  return [...distinct.values()];
}
