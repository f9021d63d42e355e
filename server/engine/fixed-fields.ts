// The fields that the API server lets no update change. A mutator that set one would make the object uneditable.
import { isDeepStrictEqual } from "node:util";
import { resourceName, type RawObject } from "../kube/object.ts";
import { fieldsOf, isFields, listOf, valueAt, type Fields } from "../support/json.ts";
import type { RuleDescription } from "./active-rule.ts";

const inSpec = (names: string) => names.split(" ").map((name) => `spec.${name}`);

const FIXED: Record<string, string[]> = {
  "deployments.apps": inSpec("selector"),
  "replicasets.apps": inSpec("selector"),
  "daemonsets.apps": inSpec("selector"),
  "statefulsets.apps": inSpec("selector serviceName volumeClaimTemplates podManagementPolicy"),
  "jobs.batch": inSpec(
    "template selector completions completionMode podFailurePolicy backoffLimitPerIndex successPolicy managedBy",
  ),
  services: inSpec("clusterIP clusterIPs loadBalancerClass"),
  persistentvolumeclaims: inSpec("accessModes storageClassName volumeMode selector dataSource dataSourceRef"),
  resourcequotas: inSpec("scopes"),
  secrets: ["type"],
  "rolebindings.rbac.authorization.k8s.io": ["roleRef"],
  "clusterrolebindings.rbac.authorization.k8s.io": ["roleRef"],
  "ingressclasses.networking.k8s.io": inSpec("controller"),
  "priorityclasses.scheduling.k8s.io": ["value", "preemptionPolicy"],
  "runtimeclasses.node.k8s.io": ["handler"],
  "storageclasses.storage.k8s.io": ["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"],
};

/** Of a ConfigMap or Secret that is marked immutable. */
const CONTENTS = ["data", "binaryData", "immutable"];

/** Undoes a mutator's edits to fixed fields, but for those that bring a field back to what is stored. */
export function keepFixedFields(rule: RuleDescription, edited: RawObject, sent: RawObject, stored: RawObject): void {
  const name = resourceName(rule.resource);
  if (name === "pods") return keepPodSpec(rule, edited, fieldsOf(sent["spec"]), fieldsOf(stored["spec"]));
  const isSealed = (name === "configmaps" || name === "secrets") && stored["immutable"] === true;
  for (const field of [...(FIXED[name] ?? []), ...(isSealed ? CONTENTS : [])]) {
    const path = field.split(".");
    if (isDeepStrictEqual(valueAt(edited, path), valueAt(stored, path))) continue;
    const parent = valueAt(edited, path.slice(0, -1));
    if (isFields(parent)) parent[path.at(-1) ?? ""] = valueAt(sent, path);
  }
}

/** A Pod's spec is fixed but for its images, its deadline, more tolerations and, on their subresource, new debuggers. */
function keepPodSpec(
  { subresource, templatePath }: RuleDescription,
  pod: RawObject,
  sent: Fields,
  stored: Fields,
): void {
  const edited = fieldsOf(pod["spec"]);
  if (subresource === "resize" || isDeepStrictEqual(edited, stored)) return;
  const spec = { ...sent };
  const revise = (list: string, revised: (container: Fields, edit: Fields, old?: Fields) => Fields) => {
    if (!Array.isArray(sent[list])) return;
    const [edits, olds] = [byName(edited[list]), byName(stored[list])];
    spec[list] = sent[list]
      .map(fieldsOf)
      .map((container) => revised(container, edits.get(container["name"]) ?? container, olds.get(container["name"])));
  };

  if (subresource === "ephemeralcontainers") {
    revise("ephemeralContainers", (container, edit, old) => (old ? withRestored(container, edit, old) : edit));
  } else {
    for (const list of ["containers", "initContainers"]) {
      revise(list, (container, edit, old = {}) => {
        // Another image restarts the container, which a Pod rule must not do to one that the update leaves running.
        const { image } = templatePath && container["image"] === old["image"] ? container : edit;
        return withRestored(image === container["image"] ? container : { ...container, image }, edit, old);
      });
    }
    const tolerations = listOf(edited["tolerations"]);
    const isKept = (old: unknown) => tolerations.some((toleration) => isDeepStrictEqual(toleration, old));
    if (listOf(stored["tolerations"]).every(isKept)) spec["tolerations"] = edited["tolerations"];
    const deadline = edited["activeDeadlineSeconds"];
    if (Number(deadline) <= Number(stored["activeDeadlineSeconds"] ?? Infinity))
      spec["activeDeadlineSeconds"] = deadline;
  }
  pod["spec"] = spec;
}

const byName = (list: unknown) => new Map(listOf(list).map((one) => [fieldsOf(one)["name"], fieldsOf(one)]));

/** The container, with those edits that bring a field back to what is stored. */
function withRestored(container: Fields, edit: Fields, stored: Fields): Fields {
  const restored = Object.entries(stored).filter(
    ([key, value]) => !isDeepStrictEqual(container[key], value) && isDeepStrictEqual(edit[key], value),
  );
  return restored.length > 0 ? { ...container, ...Object.fromEntries(restored) } : container;
}
