// The defaults that a CRD's schema gives its objects.
import { kinds } from "../../kube/kinds.ts";
import { isKind, type RawObject } from "../../kube/object.ts";
import { fieldOf, fieldsOf, isFields, listOf, valueAt } from "../../support/json.ts";
import { typeOf } from "./defaults.ts";

/** Gives an object the defaults of its CRD, if that is among these objects. Of two with one name, the last counts. */
export function crdDefaulter(objects: readonly RawObject[]): (object: RawObject) => RawObject {
  const schemas = new Map<string, unknown>();
  for (const { spec } of objects.filter((object) => isKind(object, kinds.CustomResourceDefinition))) {
    const { group, names, versions } = fieldsOf(spec);
    for (const version of listOf(versions).map(fieldsOf)) {
      const apiVersion = [group, version["name"]].join("/");
      const type = typeOf({ apiVersion, kind: String(fieldsOf(names)["kind"]) });
      schemas.set(type, valueAt(version, ["schema", "openAPIV3Schema"]));
    }
  }
  return (object) => defaulted(object, schemas.get(typeOf(object))) as RawObject;
}

/** A null counts as absent, unless the field is nullable. A default gets the defaults of its own fields. */
function defaulted(written: unknown, schema: unknown): unknown {
  if (!isFields(schema)) return written;
  const isAbsent = written === undefined || (written === null && schema["nullable"] !== true);
  const value = isAbsent ? structuredClone(schema["default"]) : written;
  if (Array.isArray(value)) return value.map((item) => defaulted(item, schema["items"]) ?? null);
  if (!isFields(value)) return value;

  const properties = fieldsOf(schema["properties"]);
  const fields = [...new Set([...Object.keys(value), ...Object.keys(properties)])].map((key) => [
    key,
    defaulted(fieldOf(value, key), fieldOf(properties, key) ?? schema["additionalProperties"]),
  ]);
  return Object.fromEntries(fields.filter(([, field]) => field !== undefined));
}
