// What would come of applying some objects to a cluster that holds only their old versions, or nothing.
import type { Config } from "../config/schema.ts";
import { emptyDecision, verdictOf } from "../engine/decision.ts";
import { defaultResourcesIn, withPodDefaults } from "../engine/pod-defaults.ts";
import type { User } from "../kube/admission-review.ts";
import { kinds } from "../kube/kinds.ts";
import {
  distinctKinds,
  isKind,
  splitApiVersion,
  type KubeObject,
  type RawObject,
  type Resource,
} from "../kube/object.ts";
import type { Manifest } from "../manifests/parse.ts";
import type { LoadedRuleSet } from "../ruleset/load.ts";
import { admit, type Admission, type Write } from "./admit.ts";
import { crdDefaulter } from "./api-server/crd-defaults.ts";
import { asStored, beforeMutation, beforeValidation, beforeValidationUnchanged } from "./api-server/stages.ts";
import { InputState } from "./input-state.ts";

export interface Applier {
  ruleSet: LoadedRuleSet;
  config: Config;
  user: User;
  /** For the objects that name none. */
  namespace: string;
}

/** One request that `kubectl apply --prune` would make. */
export interface Change {
  operation: "CREATE" | "UPDATE" | "DELETE";
  /** For a deletion, the old one. */
  manifest: Manifest;
  old?: Manifest;
}

export interface Outcome extends Judged {
  /** The change's place in the list. */
  index: number;
  change: Change;
}

interface Judged {
  decision: Admission;
  /** The object as the mutators got it, and as they left it. */
  before: RawObject;
  after: RawObject;
  oldObject?: RawObject;
}

/** Pairs objects by kind, namespace and name, in whatever API version. The deletions come last. */
export function changesBetween(old: readonly Manifest[], now: readonly Manifest[], applier: Applier): Change[] {
  if (old.length === 0) return now.map((manifest) => ({ operation: "CREATE", manifest }));
  const known = kindsIn(applier.ruleSet);
  const idOf = ({ object }: Manifest) => {
    const { apiVersion = "", kind, metadata: { name, namespace } = {} } = place(object, known, applier.namespace);
    return JSON.stringify([splitApiVersion(apiVersion).group, kind, namespace || applier.namespace, name]);
  };
  const stored = new Map(old.filter(({ object }) => object.metadata?.name).map((it) => [idOf(it), it]));
  const kept = new Set(now.map(idOf));
  return [
    ...now.map((manifest): Change => {
      const previous = stored.get(idOf(manifest));
      return { operation: previous ? "UPDATE" : "CREATE", manifest, old: previous };
    }),
    ...[...stored].flatMap(([id, it]): Change[] =>
      kept.has(id) ? [] : [{ operation: "DELETE", manifest: it, old: it }],
    ),
  ];
}

/**
 * Decides each change, in no fixed order. A create or an update is judged among the objects that will be there at the
 * end, wherever they stand in the list. A deletion also sees the other objects that are going.
 */
export async function* apply(changes: readonly Change[], applier: Applier): AsyncGenerator<Outcome> {
  const { ruleSet, config, user, namespace } = applier;
  const known = kindsIn(ruleSet);
  const withCrdDefaults = crdDefaulter(changes.map(({ manifest }) => manifest.object));
  const placed = ({ object }: Manifest) => withCrdDefaults(place(object, known, namespace));
  const pluralOf = (object: RawObject) => known.find((kind) => isKind(object, kind))?.plural;

  const simulated = ruleSet.features.flatMap(({ state }) => state?.simulate(config) ?? []);
  const store = (object: RawObject) => simulated.forEach((one) => one.store(object));
  const rankOf = ({ manifest }: Change) =>
    Math.min(UNRANKED, ...simulated.flatMap((one) => one.rankOf(manifest.object) ?? []));
  const queue = changes
    .map((change, index) => ({ change, index, rank: rankOf(change) }))
    .toSorted((a, b) => a.rank - b.rank);

  const featureStates = simulated.map(({ value }) => value);
  const stateAmong = (some: readonly Change[]) =>
    new InputState(
      some.map(({ manifest }) => manifest),
      placed,
      featureStates,
    );
  const beforePruning = stateAmong(changes).whole;
  const atTheEnd = stateAmong(changes.filter(({ operation }) => operation !== "DELETE"));

  function withLimitRanges(object: RawObject): RawObject {
    if (!isKind(object, kinds.Pod)) return object;
    const ranges = atTheEnd.whole.list(kinds.LimitRange, object.metadata?.namespace);
    return withPodDefaults(object, defaultResourcesIn(ranges));
  }

  async function write(manifest: Manifest, serial: number, oldObject?: RawObject): Promise<Judged> {
    const defaulted = beforeMutation(placed(manifest), oldObject);
    const before = withLimitRanges(defaulted);
    let after = before;
    function afterMutation(mutated: RawObject): RawObject {
      after = mutated;
      if (mutated === defaulted) return beforeValidationUnchanged(mutated, serial, oldObject);
      return beforeValidation(withCrdDefaults(mutated), serial, oldObject);
    }
    const request: Write = {
      operation: oldObject ? "UPDATE" : "CREATE",
      object: before,
      oldObject,
      user,
      plural: pluralOf(before),
    };
    const decision = await admit(ruleSet, request, atTheEnd.during(before, serial, oldObject), { afterMutation });
    return { decision, before, after, oldObject };
  }

  async function judge({ operation, manifest, old }: Change, serial: number): Promise<Judged> {
    if (!known.some((kind) => isKind(manifest.object, kind))) {
      return unchanged({ ...emptyDecision(manifest.object), judged: false });
    }
    const oldObject = old && (held.get(old) ?? withLimitRanges(asStored(placed(old), serial)));
    if (oldObject && operation === "DELETE") {
      return unchanged(
        await admit(
          ruleSet,
          { operation, object: oldObject, oldObject, user, plural: pluralOf(oldObject) },
          beforePruning,
        ),
      );
    }
    const judged = await write(manifest, serial, oldObject);
    if (verdictOf(judged.decision) === "admitted") store(judged.decision.object);
    return judged;
  }

  // What a feature holds already comes before any new rival. Its mutators complete it, as they did when it was created.
  const held = new Map<Manifest, RawObject>();
  for (const { change, index, rank } of queue) {
    const { operation, manifest, old } = change;
    if (!old || operation !== "UPDATE") continue;
    if (rank === UNRANKED) {
      for (const one of simulated) one.recall?.(placed(old), placed(manifest));
      continue;
    }
    const object = asStored((await write(old, index)).after, index);
    held.set(old, object);
    store(object);
  }

  for (const { change, index } of queue) yield { index, change, ...(await judge(change, index)) };
}

const UNRANKED = Number.MAX_SAFE_INTEGER;

const unchanged = (decision: Admission): Judged => ({ decision, before: decision.object, after: decision.object });

/** Every kind that the rules match or read. */
export function kindsIn({
  features,
  rules,
  lookups,
  scopeKinds,
}: Omit<LoadedRuleSet, "fixtures" | "files">): Resource<KubeObject>[] {
  return distinctKinds([
    ...features.flatMap(({ crds = [] }) => crds),
    ...lookups,
    ...scopeKinds,
    kinds.LimitRange,
    ...rules.flatMap(({ resource, liveLookups }) => [resource, ...liveLookups]),
  ]);
}

/** Fills in the metadata that kubectl and the API server would. */
export function place(object: RawObject, known: readonly Resource<KubeObject>[], fallback: string): RawObject {
  const resource = known.find((kind) => isKind(object, kind));
  if (!resource) return object;
  const { namespace, ...metadata } = object.metadata ?? {};
  if (resource.namespaced) metadata["namespace"] = namespace || fallback;
  if (object.apiVersion === "v1" && object.kind === "Namespace" && metadata.name) {
    metadata.labels = { ...metadata.labels, "kubernetes.io/metadata.name": metadata.name };
  }
  return { ...object, metadata };
}
