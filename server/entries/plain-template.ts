// A custom resource's template may hold nulls, empty text, and numbers for quantities. No built-in workload's does, and
// a `skipIf` that failed on one would get the write refused. So such a template is left to a replica.
import { allOf } from "../cel/compose.ts";

/** Down to each of a container's capabilities. */
const DEPTH = 7;
const MOST_ITEMS = 64;

function isFilledIn(value: string, depth: number): string {
  const isSet = `${value} != null && ${value} != ""`;
  if (depth === 0) return isSet;
  const [key, item] = [`k${depth}`, `v${depth}`];
  const items = `(type(${value}) == map ? dyn(${value}.map(${key}, ${value}[${key}])) : ${value})`;
  const all = `size(${value}) <= ${MOST_ITEMS} && ${items}.all(${item}, ${isFilledIn(item, depth - 1)})`;
  return `${isSet} && (type(${value}) != map && type(${value}) != list || ${all})`;
}

const hasTextQuantities = (owner: string) =>
  `["limits", "requests"].all(k, ${owner}.?resources[?k].orValue({}).all(r, type(${owner}.resources[k][r]) == string))`;

/** CEL, in which `object` is the template. */
export const IS_PLAIN_TEMPLATE = allOf(
  "has(object.metadata)",
  isFilledIn("object", DEPTH),
  hasTextQuantities("object.spec"),
  ...["containers", "initContainers"].map(
    (list) => `object.spec.?${list}.orValue([]).all(c, has(c.name) && has(c.image) && ${hasTextQuantities("c")})`,
  ),
);
