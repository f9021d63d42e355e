// The API server decodes a built-in kind into Go structs, most of whose fields cannot tell an empty value from none.
import { isFields, type Fields } from "../../support/json.ts";

const setOf = (...lines: string[]) => new Set(lines.join(" ").split(" "));

/** Their keys are the user's, so nothing in them is dropped. */
const FREE_MAPS = setOf(
  "labels annotations matchLabels nodeSelector data binaryData stringData parameters options volumeAttributes",
  "limits requests overhead hard capacity default defaultRequest max min",
);
/** Other flags and numbers are pointers, for which false and 0 are values. */
const PLAIN_FLAGS = setOf("hostNetwork hostPID hostIPC stdin stdinOnce tty readOnly paused publishNotReadyAddresses");
const PLAIN_NUMBERS = setOf(
  "hostPort nodePort targetPort minReadySeconds",
  "initialDelaySeconds periodSeconds successThreshold failureThreshold timeoutSeconds",
);
const MEANINGFUL_WHEN_EMPTY = setOf("storageClassName volumeAttributesClassName");

/** A copy without the values that the API server would leave out. */
export function withoutEmptyValues(map: Fields, name = ""): Fields {
  const kept: Fields = {};
  for (const key in map) {
    const value = map[key];
    if (key !== "__proto__" && !isEmpty(key, value, name)) kept[key] = copyOf(key, value);
  }
  return kept;
}

function copyOf(key: string, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => (isFields(item) ? withoutEmptyValues(item, key) : item));
  if (!isFields(value)) return value;
  return isFreeMap(key, value) ? { ...value } : withoutEmptyValues(value, key);
}

/** A Service's selector is a map of labels, and a Deployment's is a struct. */
function isFreeMap(key: string, value: Fields): boolean {
  return key === "selector" ? Object.values(value).every((item) => typeof item === "string") : FREE_MAPS.has(key);
}

function isEmpty(key: string, value: unknown, parent: string): boolean {
  if (value === "") return !MEANINGFUL_WHEN_EMPTY.has(key);
  if (value === false) return PLAIN_FLAGS.has(key) && parent !== "csi";
  if (value === 0) return PLAIN_NUMBERS.has(key);
  if (Array.isArray(value)) return value.length === 0;
  return (
    value === null || value === undefined || (isFields(value) && FREE_MAPS.has(key) && Object.keys(value).length === 0)
  );
}
