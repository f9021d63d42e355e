// The work that a policy gives the controller, whatever its language. features/generation does it.
import { apiVersionOf, isKind, resource, type RawObject, type Resource } from "../../kube/object.ts";
import { isFields, listOf, valueAt } from "../../support/json.ts";
import type { Collection, Reads } from "./world.ts";

export type Background = Generating | Mutating | Deleting;

/** A kind that a rule makes, changes or copies. */
export interface Touched {
  kind: Resource;
  subresource?: string;
  /** Set if the policy's text says which. */
  namespace?: string;
  field: string;
}

export interface Triggered {
  /** Whether a write is a trigger. */
  onWrites: boolean;
  /** Whether the objects that are older than the policy are triggers too. */
  onExisting: boolean;
  /** It reads who made the write, which only admission knows. */
  needsUser: boolean;
  /** The controller's own writes are no triggers. */
  skipsOwnWrites: boolean;
  /** What it makes or changes. It can write no other kind. */
  writes: Touched[];
  /** With the sources of its clones, and its targets. None of it is among the policy's own `reads`. */
  reads: Reads;
}

/** A judgement that passes has `generated`. */
export interface Generating extends Triggered {
  does: "generate";
  synchronize: boolean;
  orphansOnDelete: boolean;
  useServerSideApply: boolean;
}

/** A judgement that passes has `changed`. */
export interface Mutating extends Triggered {
  does: "mutate";
  /** Its targets and its patch are the same for every trigger, so the existing ones need one run between them. */
  ignoresTrigger?: boolean;
}

export interface Deleting {
  does: "delete";
  reads: Reads;
  /** As cron writes it. */
  schedule: string;
  propagationPolicy?: "Foreground" | "Background" | "Orphan";
}

export interface Generated {
  object: RawObject;
  /** What it is a clone of. */
  source?: RawObject;
}

export interface Changed {
  before: RawObject;
  after: RawObject;
  subresource?: string;
}

/** From its text alone, so that nothing need be loaded to tell. */
export function hasBackgroundRules({ kind = "", spec }: RawObject): boolean {
  return Boolean(
    /(Generating|Deleting|Cleanup)Policy$/.test(kind) ||
    !isBlank(valueAt(spec, ["targetMatchConstraints"]) ?? {}) ||
    valueAt(spec, ["evaluation", "mutateExisting", "enabled"]) ||
    listOf(valueAt(spec, ["rules"])).some(isBackgroundRule),
  );
}

/** Go's clients write out a section that is unset, as `generate: {clone: {}}`. */
export const isBlank = (section: unknown) =>
  isFields(section) && Object.values(section).every((part) => isFields(part) && Object.keys(part).length === 0);

/** Of a classic policy. */
export function isBackgroundRule(rule: unknown): boolean {
  return !isBlank(valueAt(rule, ["generate"]) ?? {}) || Boolean(valueAt(rule, ["mutate", "targets"]));
}

export const readsUserInCel = (written: unknown) => /\b(userInfo|authorizer)\b/.test(JSON.stringify(written ?? null));

export function collectionOf(kind: Resource, namespace = ""): Collection {
  return { apiVersion: apiVersionOf(kind), resource: kind.plural, namespace: kind.namespaced ? namespace : "" };
}

/** What may be given to a new object in that namespace. An owner in another would have it collected as garbage. */
export function placedIn(namespace: string | undefined, object: RawObject): RawObject {
  const { status: _, metadata = {}, ...content } = object;
  const { name, generateName, labels, annotations, ownerReferences, finalizers, uid } = metadata;
  const hasMoved = Boolean(metadata.namespace) && metadata.namespace !== namespace;
  const kept = {
    name,
    generateName,
    namespace: namespace || undefined,
    labels,
    annotations,
    ownerReferences: hasMoved ? undefined : ownerReferences,
    // Nobody would remove those of a stored object from its copy.
    finalizers: uid ? undefined : finalizers,
  };
  return { ...content, metadata: Object.fromEntries(Object.entries(kept).filter(([, value]) => value !== undefined)) };
}

/** At that version, or with none at the preferred one. For a kind that is not served it is a guess. */
export function kindNamed(served: readonly Resource[], apiVersion: string | undefined, kind: string): Resource {
  const found = served.find((one) => (apiVersion ? isKind({ apiVersion, kind }, one) : one.kind === kind));
  const named = resource(apiVersion || "v1", kind, { clusterScoped: /^Cluster[A-Z]/.test(kind) });
  return found ? { ...found, versions: [(apiVersion ? named : found).versions[0]] } : named;
}

/** For a policy that is one background rule. No replica runs it, so it can refuse no write. */
export const ONLY_IN_BACKGROUND = {
  name: "",
  phase: "validate",
  mode: "audit",
  onError: "admit",
  audit: false,
} as const;
