// An object with the label cannot be deleted, by itself or with its namespace, until the label is set to false.
import { isDeepStrictEqual } from "node:util";
import { defineRule, kinds, type KubeObject, type Resource, type Violation } from "../../../api.ts";
import { allOf, anyOf, literal } from "../shared/cel.ts";
import { howToUnprotect, isProtected, LABEL, listProtected, type State } from "./deletion-protection/label.ts";
import { checkRelease, checkVolumeUpdate, isBoundTo, VOLUME_UPDATE_IS_PLAIN } from "./deletion-protection/volumes.ts";

/** No Pods, ReplicaSets or Jobs: they get their labels from templates, and their controllers must delete them. */
const NAMESPACED: Resource<KubeObject>[] = [
  kinds.PersistentVolumeClaim,
  kinds.ConfigMap,
  kinds.Secret,
  kinds.Service,
  kinds.Ingress,
  kinds.Deployment,
  kinds.StatefulSet,
  kinds.DaemonSet,
  kinds.CronJob,
];

const KINDS = [...NAMESPACED, kinds.Namespace, kinds.PersistentVolume, kinds.CustomResourceDefinition];

/** A write to `status` can change the labels of all the other kinds. */
const SAFE_FROM_STATUS = ["ConfigMap", "Secret", "Deployment", "CustomResourceDefinition"];

const AT_LABEL = `metadata.labels[${LABEL}]`;

const sample = ({ group, versions, kind }: Resource<KubeObject>, labels = {}) => ({
  apiVersion: [group, versions[0]].filter(Boolean).join("/"),
  kind,
  metadata: { labels },
});

export const deletionProtection = defineRule({
  name: "deletion-protection",
  optIn: true,
  codes: ["protected", "contents", "volume", "unprotected"],
  match: [
    ...KINDS.map((resource) => ({ resource, operations: ["DELETE", "UPDATE"] as const })),
    ...KINDS.filter(({ kind }) => !SAFE_FROM_STATUS.includes(kind)).map((resource) => ({
      resource,
      subresource: "status",
      operations: ["UPDATE"] as const,
    })),
  ],
  liveLookups: [...NAMESPACED, kinds.PersistentVolume],
  ratchet: false,
  audit: false,

  async validate(object: KubeObject, { operation, oldObject, state }) {
    if (operation === "UPDATE") return oldObject && isProtected(oldObject) ? checkUpdate(object, oldObject) : [];
    const lost = await checkDependents(object, state);
    if (!isProtected(object)) return lost;
    const message = "This object is protected from deletion.";
    return [{ code: "protected", field: AT_LABEL, message, remedy: howToUnprotect(object) }, ...lost];
  },

  skipIf({ kind }) {
    const labelled = (name: string) => `${name}.?metadata.?labels[?${literal(LABEL)}].orValue("false") != "false"`;
    const wasFree = `!(${labelled("oldObject")})`;
    const onDelete = kind === "Namespace" || kind === "PersistentVolumeClaim" ? "false" : wasFree;
    const onUpdate = anyOf(wasFree, allOf(labelled("object"), kind === "PersistentVolume" && VOLUME_UPDATE_IS_PLAIN));
    return `(request.operation == "DELETE" ? ${onDelete} : ${onUpdate})`;
  },

  probe: [
    ...KINDS.map((kind) => ({ object: sample(kind, { [LABEL]: "true" }) })),
    {
      subresource: "status",
      object: sample(kinds.Service),
      oldObject: sample(kinds.Service, { [LABEL]: "true" }),
    },
  ],
});

/** A manifest from before the label, or from before it was "true", must not take the protection with it. */
function checkUpdate(object: KubeObject, stored: KubeObject): Violation[] {
  if (isProtected(object)) return object.kind === "PersistentVolume" ? checkVolumeUpdate(object, stored) : [];
  const isDropped = (object.metadata?.labels?.[LABEL] ?? undefined) === undefined;
  if (!isDropped && isDeepStrictEqual(contentOf(object), contentOf(stored))) return [];
  return [
    {
      code: "unprotected",
      field: AT_LABEL,
      message: `This update ${isDropped ? "drops the protecting label" : "ends the protection along with other changes"}.`,
      remedy: `Keep "${LABEL}: 'true'" in the manifest. ${howToUnprotect(stored)}`,
    },
  ];
}

/** Of the metadata only the other labels, since tools and the API server rewrite the rest on every write. */
function contentOf({ metadata, ...content }: KubeObject) {
  const { [LABEL]: _, ...labels } = metadata?.labels ?? {};
  return { ...content, labels };
}

/** The protected objects that would be lost with this one. */
async function checkDependents(object: KubeObject, state: State): Promise<Violation[]> {
  if (object.kind === "PersistentVolumeClaim") return checkRelease(state, (volume) => isBoundTo(volume, object));
  if (object.kind !== "Namespace") return [];
  const name = object.metadata?.name;
  const [volumes, ...lists] = await Promise.all([
    checkRelease(state, ({ spec }) => spec?.claimRef?.namespace === name),
    ...NAMESPACED.map((kind) => listProtected(state, kind, name)),
  ]);
  const contents = lists.flat().map((held) => ({
    code: "contents",
    field: "metadata.name",
    value: name,
    message: `This namespace holds the protected ${held.kind} ${held.metadata?.name}.`,
    remedy: howToUnprotect(held),
  }));
  return [...contents, ...volumes];
}
