// Merges an apply configuration into an object, as server-side apply does. What a schema would say is in tables here.
import { splitApiVersion, type RawObject } from "../../../kube/object.ts";
import { fieldsOf, isFields, listOf, type Fields } from "../../../support/json.ts";

/** The lists whose items are merged, by the name of the list, with the fields that tell its items apart. */
const LIST_KEYS = new Map(
  Object.entries({
    name:
      "containers initContainers ephemeralContainers env volumes imagePullSecrets resourceClaims schedulingGates " +
      "claims secrets webhooks matchConditions variables",
    mountPath: "volumeMounts",
    devicePath: "volumeDevices",
    ip: "hostAliases",
    uid: "ownerReferences",
    type: "conditions",
    "topologyKey whenUnsatisfiable": "topologySpreadConstraints",
    "containerPort port protocol": "ports",
    "": "finalizers podCIDRs",
  }).flatMap(([keys, lists]) => lists.split(" ").map((list) => [list, keys.split(" ").filter(Boolean)] as const)),
);

/** The maps that have one owner, and so cannot be merged. */
const ATOMIC_MAPS = new Set(
  "nodeSelector selector labelSelector podSelector roleRef fieldRef resourceFieldRef configMapKeyRef secretKeyRef".split(
    " ",
  ),
);

export interface ApplyOptions {
  /** An atomic list or map is then replaced whole, and not refused. */
  useServerSideApply?: boolean;
}

/** The result shares with `object` all that is left alone. It throws if the configuration cannot be merged. */
export function applyConfiguration(object: RawObject, configuration: unknown, options?: ApplyOptions): RawObject {
  if (!isFields(configuration)) throw new Error("it must give an Object");
  const { group } = splitApiVersion(object.apiVersion ?? "");
  const isCustom = group.includes(".") && !/^[a-z.]+(?<!^gateway\.networking)\.k8s\.io$/.test(group);

  function replace(given: unknown, path: string): unknown {
    if (options?.useServerSideApply) return given;
    throw new Error(`${path} is atomic, so an apply configuration may not change it. Use a JSON Patch`);
  }

  function merge(old: unknown, given: unknown, path: string, name: string): unknown {
    if (!isCustom && shapeOf(old ?? given) !== shapeOf(given)) {
      throw new Error(`it gives ${shapeOf(given)} for ${path}, where the object has ${shapeOf(old)}`);
    }
    if (Array.isArray(given)) {
      const keys = LIST_KEYS.get(name) ?? (isCustom && given.every(hasName) ? ["name"] : undefined);
      if (!keys) return replace(given, path);
      return mergeLists(listOf(old), given, keys, (was, item) => merge(was, item, `${path}[]`, ""));
    }
    if (!isFields(given)) return given;
    if (!isCustom && ATOMIC_MAPS.has(name)) return replace(given, path);
    const fields = new Map(Object.entries(fieldsOf(old)));
    for (const [key, value] of Object.entries(given)) {
      if (value === null) fields.delete(key);
      else fields.set(key, merge(fields.get(key), value, `${path}.${key}`, key));
    }
    return Object.fromEntries(fields);
  }
  return merge(object, configuration, "", "") as Fields;
}

const shapeOf = (value: unknown) => (Array.isArray(value) ? "a list" : isFields(value) ? "a map" : "a scalar");
const hasName = (item: unknown) => "name" in fieldsOf(item);

/** The given items come in their own order. Each other item keeps its place after the one that it followed. */
function mergeLists(
  old: unknown[],
  given: unknown[],
  keys: string[],
  merge: (old: unknown, given: unknown) => unknown,
) {
  const idOf = (item: unknown) =>
    JSON.stringify(keys.length > 0 ? keys.map((key) => ({ protocol: "TCP", ...fieldsOf(item) } as Fields)[key]) : item);
  const places = new Map(old.map((item, index) => [idOf(item), index]));
  const ids = new Set(given.map(idOf));
  if (ids.size < given.length) throw new Error(`it gives two items with the same ${keys.join(" and ") || "value"}`);

  const merged: unknown[] = [];
  const shared = [...ids].flatMap((id) => places.get(id) ?? []).toReversed();
  let next = 0;
  const keepUpTo = (end = old.length) => {
    for (; next < end; next++) if (!ids.has(idOf(old[next]))) merged.push(old[next]);
  };
  for (const item of given) {
    keepUpTo(shared.at(-1));
    const place = places.get(idOf(item));
    if (place !== undefined) shared.pop();
    merged.push(merge(old[place ?? old.length], item));
  }
  keepUpTo();
  return merged;
}
