// An object at each stage of its way through the API server, for when there is none.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { fill, mapsAt } from "../../kube/defaults/fields.ts";
import { timestampOf, type RawObject } from "../../kube/object.ts";
import { memoizedLast } from "../../support/collections.ts";
import { fieldsOf, listOf, type Fields } from "../../support/json.ts";
import { SECOND } from "../../support/time.ts";
import { hasDefaults, TEMPLATE_GENERATION, typeOf, withDefaults } from "./defaults.ts";
import { emptyStatusOf, initialStatusOf } from "./status.ts";

/** As the first mutator gets it: with its defaults, and what the built-in admission plugins add. */
export function beforeMutation(written: RawObject, stored?: RawObject): RawObject {
  const object = withDefaults(written);
  if (typeOf(object) === "v1 Pod") applyPodPlugins(fieldsOf(object["spec"]), stored);
  const protection = PROTECTION_FINALIZERS[typeOf(object)];
  if (protection) addFinalizer(fieldsOf(object.metadata), protection);
  fill(object, "", { status: stored?.["status"] ?? emptyStatusOf(object) });
  if (!stored) return object;
  const { uid, creationTimestamp, resourceVersion, generation, deletionTimestamp } = stored.metadata ?? {};
  fill(object, "metadata", { uid, creationTimestamp, resourceVersion, generation, deletionTimestamp });
  if (typeOf(object) === "batch/v1 Job") addJobSelector(object);
  return object;
}

/** As the validators get it. `serial` tells apart the objects that share a generateName. */
export function beforeValidation(mutated: RawObject, serial: number, stored?: RawObject): RawObject {
  const named = { ...mutated, metadata: { ...mutated.metadata, name: nameOf(mutated, serial) } };
  return prepared(withDefaults(named), stored);
}

/** The same for what is still as `beforeMutation` gave it, and so has its defaults. */
export function beforeValidationUnchanged(object: RawObject, serial: number, stored?: RawObject): RawObject {
  // The specs of these two are about to be edited, and a Job's labels follow from the selector that it has got since.
  const needsCopy = object.kind === "Job" || object.kind === "Namespace" || !object.metadata?.name;
  return needsCopy ? beforeValidation(object, serial, stored) : prepared(object, stored);
}

/** Only the top level and the metadata are copied. */
function prepared(defaulted: RawObject, stored?: RawObject): RawObject {
  // On Node 20, adding a key to a spread's copy makes a new hidden class each time, which slows whatever reads it.
  const object = { ...defaulted, metadata: Object.assign({}, defaulted.metadata) };
  if (stored) prepareForUpdate(object, stored);
  else prepareForCreate(object);
  return object;
}

/** As it would be read back. One that came from a cluster has been through all this, and has a uid to show for it. */
export function asStored(written: RawObject, serial: number): RawObject {
  if (written.metadata?.uid) return withDefaults(written);
  const object = beforeValidation(beforeMutation(written), serial);
  return "status" in written ? { ...object, status: written["status"] } : object;
}

/** From the plugin StorageObjectInUseProtection. */
const PROTECTION_FINALIZERS: Record<string, string> = {
  "v1 PersistentVolume": "kubernetes.io/pv-protection",
  "v1 PersistentVolumeClaim": "kubernetes.io/pvc-protection",
};

function addFinalizer(owner: Fields, finalizer: string): void {
  owner["finalizers"] = [...new Set([...listOf(owner["finalizers"]), finalizer])];
}

/** ServiceAccount, Priority and DefaultTolerationSeconds, as far as they need nothing from the cluster. */
function applyPodPlugins(spec: Fields, stored?: RawObject): void {
  const account = stored ? fieldsOf(stored["spec"])["serviceAccountName"] : "default";
  fill(spec, "", { serviceAccountName: account, serviceAccount: account });
  if (!spec["priorityClassName"]) fill(spec, "", { priority: 0, preemptionPolicy: "PreemptLowerPriority" });
  const own = mapsAt(spec, "tolerations").filter(({ effect = "NoExecute" }) => effect === "NoExecute");
  const added = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"]
    .filter((taint) => !own.some(({ key = taint }) => key === taint))
    .map((key) => ({ key, operator: "Exists", effect: "NoExecute", tolerationSeconds: 300 }));
  spec["tolerations"] = [...listOf(spec["tolerations"]), ...added];
}

const SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH = 5;
const MAX_GENERATED_LENGTH = 63;

/** The API server's suffix for a generateName is random. This one is not, so that a report is the same on every run. */
export function nameOf({ metadata: { name, generateName } = {} }: RawObject, serial: number): string | undefined {
  if (name || !generateName) return name;
  const base = SUFFIX_LETTERS.length;
  const digits = serial.toString(base).padStart(SUFFIX_LENGTH, "0");
  const suffix = digits.replace(/./g, (digit) => SUFFIX_LETTERS.charAt(Number.parseInt(digit, base)));
  return generateName.slice(0, MAX_GENERATED_LENGTH - SUFFIX_LENGTH) + suffix;
}

const WITHOUT_GENERATION = /^(v1 (?!Pod$|ReplicationController$)|rbac\.|storage\.|autoscaling\/)/;

const timestampAt = memoizedLast((seconds: number) => timestampOf(new Date(seconds * SECOND)));

function prepareForCreate(object: RawObject): void {
  const metadata = (object.metadata ??= {});
  metadata.uid = randomUUID();
  metadata.creationTimestamp = timestampAt(Math.floor(Date.now() / SECOND));
  if (!WITHOUT_GENERATION.test(typeOf(object))) metadata.generation = 1;
  if (!hasDefaults(object)) return;

  const status = initialStatusOf(object);
  if (status) object["status"] = status;
  if (object.kind === "Job") addJobSelector(object);
  if (object.kind === "Namespace") addFinalizer(fieldsOf(object["spec"]), "kubernetes");
  if (object.kind === "DaemonSet" && metadata.annotations?.[TEMPLATE_GENERATION] === "0") {
    metadata.annotations = { ...metadata.annotations, [TEMPLATE_GENERATION]: "1" };
  }
}

function prepareForUpdate(object: RawObject, stored: RawObject): void {
  const metadata = (object.metadata ??= {});
  if (hasDefaults(object) && "status" in stored) object["status"] = stored["status"];
  if (object.kind === "Namespace") object["spec"] = stored["spec"];
  const templateGeneration = stored.metadata?.annotations?.[TEMPLATE_GENERATION];
  if (templateGeneration) metadata.annotations = { ...metadata.annotations, [TEMPLATE_GENERATION]: templateGeneration };
  const generation = stored.metadata?.generation;
  if (generation) metadata.generation = generation + (isDeepStrictEqual(object["spec"], stored["spec"]) ? 0 : 1);
}

function addJobSelector({ metadata: { name, uid } = {}, spec }: RawObject): void {
  if (fieldsOf(spec)["manualSelector"]) return;
  const owner = { "batch.kubernetes.io/controller-uid": uid };
  const labels = { ...owner, "controller-uid": uid, "batch.kubernetes.io/job-name": name, "job-name": name };
  fill(spec, "template.metadata", { labels: {} });
  fill(spec, "template.metadata.labels", labels);
  fill(spec, "", { selector: { matchLabels: owner } });
}
