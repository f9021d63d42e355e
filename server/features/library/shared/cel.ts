// Pieces of the rules' `skipIf`. The API server refuses a write whose condition errors or costs more than a million
// steps, so every field is read as optional, and whatever a user can make long is measured before it is walked.

export { allOf, anyOf } from "../../../api.ts";

/** With 32 containers, three such lists in each come to about a tenth of the cost limit. */
const MOST_ITEMS = 64;

/** JSON's strings and lists are CEL's too. */
export const literal = (value: string | readonly string[]) => JSON.stringify(value);

/** Whether the field at a dotted path is absent, or meets the condition. The path's first name must exist. */
export function absentOr(path: string, condition: string): string {
  return `(!${present(path)} || ${condition})`;
}

export function present(path: string): string {
  const names = path.split(".");
  return `has(${names.slice(0, -1).join(".?")}.${names.at(-1)})`;
}

/** The field at a dotted path, or `fallback`, which is CEL. */
export function valueAt(path: string, fallback: string): string {
  return `${path.replaceAll(".", ".?")}.orValue(${fallback})`;
}

/** Whether each item of a list, or key of a map, meets the condition. True if there is none, and false if it is long. */
export function every(path: string, item: string, condition: string): string {
  return absentOr(path, `${isShort(path)} && ${path}.all(${item}, ${condition})`);
}

export const isShort = (list: string) => `${list}.size() <= ${MOST_ITEMS}`;

type ContainerList = "initContainers" | "ephemeralContainers";

/** Whether each container `c` meets the condition. `definePodRule` has bounded their number. */
export function everyContainer(
  condition: string,
  others: readonly ContainerList[] = ["initContainers", "ephemeralContainers"],
): string {
  const lists = ["object.spec.containers", ...others.map((list) => `object.spec.?${list}.orValue([])`)];
  return `(${lists.join(" + ")}).all(c, ${condition})`;
}
