// What would come of creating some objects in an empty cluster.
import { verdictOf, type Decision } from "../admission/engine.ts";
import { isKind, type KubeObject, type RawObject, type Resource } from "../admission/object.ts";
import { DOMAINS } from "../admission/resources.ts";
import type { User } from "../admission/review.ts";
import type { RuleSet } from "../admission/rule-set.ts";
import { stateOf, type State } from "../admission/state.ts";
import type { Config } from "../config/schema.ts";
import { nameProblem } from "../hostnames/claimable.ts";
import { conflicts } from "../hostnames/conflict.ts";
import { summarize } from "../hostnames/domain-index.ts";
import type { Domain } from "../hostnames/domain.ts";
import { lineage, normalize } from "../hostnames/names.ts";
import { fieldsOf, textOf } from "../support/json.ts";
import { admit } from "./admit.ts";

export interface Applier {
  ruleSet: RuleSet;
  config: Config;
  user: User;
  /** For the objects that name none. */
  namespace: string;
}

/** The decision on each object. The Domains and looked-up kinds among them are the state, wherever they stand. */
export async function apply<T extends { object: RawObject }>(
  inputs: readonly T[],
  { ruleSet, config, user, namespace }: Applier,
): Promise<(T & { decision: Decision })[]> {
  const paths = [...ruleSet.paths.values()];
  const known = kindsIn(ruleSet);
  const placed = inputs.map((input, index) => ({ input, index, object: place(input.object, known, namespace) }));
  const state = stateOf(placed.map(({ object }) => object));

  const results: (T & { decision: Decision })[] = [];
  for (const { input, index, object } of placed.toSorted((a, b) => turnOf(a.object) - turnOf(b.object))) {
    const decision = await admit(paths, { operation: "CREATE", object, user }, state);
    if (isKind(object, DOMAINS) && verdictOf(decision) === "admitted") grant(decision.object, state, config);
    results[index] = { ...input, decision };
  }
  return results;
}

/** Every kind that the rules match or read. */
export function kindsIn({ lookups, paths }: RuleSet): Resource<KubeObject>[] {
  return [DOMAINS, ...lookups, ...[...paths.values()].map(({ entry }) => entry.probe.resource)];
}

/** Fills in the metadata that kubectl and the API server would. */
export function place(object: RawObject, known: readonly Resource<KubeObject>[], fallback: string): RawObject {
  const resource = known.find((kind) => isKind(object, kind));
  if (!resource) return object;
  const { namespace, ...metadata } = object.metadata ?? {};
  if (resource.namespaced) metadata["namespace"] = namespace || fallback;
  if (object.apiVersion === "v1" && object.kind === "Namespace") {
    metadata.labels = { ...metadata.labels, "kubernetes.io/metadata.name": metadata.name ?? "" };
  }
  return { ...object, metadata };
}

/** Domains go first, and shortest name first, as the controller decides those that wait together. */
function turnOf(object: RawObject): number {
  if (!isKind(object, DOMAINS)) return Number.MAX_SAFE_INTEGER;
  return lineage(normalize(textOf(fieldsOf(object["spec"])["domainName"]) || (object.metadata?.name ?? ""))).length;
}

/** The controller's decision, with any DNS proof taken as given. */
function grant(object: RawObject, { claims, domains }: State, { platformNamespaces }: Config): void {
  if (!fieldsOf(object["spec"])["domainName"]) return;
  const domain = summarize(object as unknown as Domain);
  const claim = { ...domain, name: domain.domainName, state: "Granted" as const };
  domains.add(domain);
  const [conflict] = conflicts(claims, claim, platformNamespaces);
  if (!conflict && !nameProblem(claim.name)) claims.set(claim);
}
