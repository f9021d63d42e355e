// The objects that a rule wants, and how it knows its own. The labels are Kyverno's, so either can take over from the other.
import { subjectOf, type AdmissionRequest } from "../../../kube/admission-review.ts";
import {
  isKind,
  isName,
  keyOf,
  resourceName,
  type Metadata,
  type RawObject,
  type Resource,
} from "../../../kube/object.ts";
import type { Generated, Generating } from "../../policies/background.ts";
import type { Job } from "../job.ts";
import { kindToWrite } from "../reach.ts";
import type { Entry } from "../records.ts";
import { fingerprint } from "../watches.ts";

const PREFIX = "generate.kyverno.io";
export const POLICY_LABEL = `${PREFIX}/policy-name`;
const TRIGGER_LABEL = `${PREFIX}/trigger-uid`;

/** The object's own name. A copy that a user makes of it has the labels too, but another name, and is never deleted. */
const GENERATED_AS = "gatehouse.dev/generated-as";
/** As `resource/namespace/name`, which is too long for a label. */
const TRIGGER = "gatehouse.dev/trigger";
const CLONE_OF = "gatehouse.dev/clone-of";

/** A policy and a rule of it. */
export interface Owner {
  name?: string;
  namespace?: string;
  rule: string;
}

export interface Wanted {
  kind: Resource;
  object: RawObject;
  /** Tells it from the rule's other objects. */
  key: string;
}

export const ownerOf = ({ policy, rule }: Job): Owner => ({ ...policy.metadata, rule: rule.name });

export const keyFor = (kind: Resource, metadata?: Metadata) => fingerprint([resourceName(kind), keyOf(metadata)]);

const asLabel = (text = "") => (/^([a-z\d]([-\w.]{0,61}[a-z\d])?)?$/i.test(text) ? text : `x${fingerprint(text)}x`);

const ownerLabels = ({ name, namespace, rule }: Owner) => ({
  [POLICY_LABEL]: asLabel(name),
  [`${PREFIX}/policy-namespace`]: asLabel(namespace),
  [`${PREFIX}/rule-name`]: asLabel(rule),
});

export const selectorFor = ({ name }: Owner) => `${POLICY_LABEL}=${asLabel(name)}`;

/** The UID of its trigger, if its labels say that this rule made it. */
export function triggerUidOf({ metadata: { labels = {} } = {} }: RawObject, owner: Owner): string | undefined {
  const isOwners = Object.entries(ownerLabels(owner)).every(([key, value]) => (labels[key] ?? "") === value);
  return isOwners ? labels[TRIGGER_LABEL] : undefined;
}

export function triggerOf({ metadata }: RawObject): Entry["trigger"] | undefined {
  const [resource, namespace = "", name = ""] = metadata?.annotations?.[TRIGGER]?.split("/") ?? [];
  return resource && isName(name) && (!namespace || isName(namespace)) ? [resource, namespace, name] : undefined;
}

export const mayBeDeleted = ({ metadata }: RawObject) => metadata?.annotations?.[GENERATED_AS] === keyOf(metadata);

/** As `namespace/name`, if it is a clone. */
export const sourceOf = ({ metadata }: RawObject) => metadata?.annotations?.[CLONE_OF];

/** `isKept` is false for what a deletion or a connection makes, which has no trigger to go with. */
export function wantedFor(
  job: Job<Generating>,
  request: AdmissionRequest,
  all: Generated[] = [],
  isKept = true,
): Wanted[] {
  const { uid, namespace = "", name } = subjectOf(request).metadata ?? {};
  const { resource, group } = request.resource ?? {};
  const labels = {
    ...ownerLabels(ownerOf(job)),
    [TRIGGER_LABEL]: asLabel(uid),
    [`${PREFIX}/trigger-namespace`]: asLabel(namespace),
    [`${PREFIX}/trigger-kind`]: asLabel(request.kind?.kind),
    [`${PREFIX}/trigger-group`]: asLabel(request.kind?.group),
    [`${PREFIX}/trigger-version`]: asLabel(request.kind?.version),
  };
  return all.map(({ object: given, source }) => {
    const isClusterScoped = job.api.kinds.some((one) => isKind(given, one) && !one.namespaced);
    const placed = { ...given.metadata, namespace: isClusterScoped ? undefined : given.metadata?.namespace };
    const { [GENERATED_AS]: _name, [CLONE_OF]: _source, ...annotations } = placed.annotations ?? {};
    if (isKept && placed.name) annotations[GENERATED_AS] = keyOf(placed);
    if (isKept) annotations[TRIGGER] = [group ? `${resource}.${group}` : resource, namespace, name].join("/");
    if (source) annotations[CLONE_OF] = keyOf(source.metadata);
    const metadata = {
      ...placed,
      labels: { "app.kubernetes.io/managed-by": "gatehouse", ...placed.labels, ...labels },
      annotations,
    };
    const object = { ...given, metadata };
    const kind = kindToWrite(job, object);
    return { kind, object, key: keyFor(kind, metadata) };
  });
}
