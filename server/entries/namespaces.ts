// The namespaces in which a write may fall under some of a rule's variants, as CEL.
// The first override that matches wins. Written in that order the CEL would nest once for each override, so the
// patterns are sorted into a few layers instead, and only patterns that overlap keep their order.
import { allOf, anyOf, FALSE, not, TRUE } from "../cel/compose.ts";
import type { RuleDescription, Variant } from "../engine/active-rule.ts";
import { globsOverlap } from "../support/glob.ts";

/** The namespaces that a variant is confined to, where the API server can tell. */
export const namespacesOf = ({ where }: Variant, { resource }: RuleDescription) =>
  resource.namespaced ? where?.namespaces : undefined;

/** Whether every write in its namespaces matches the variant, so that none of them reaches a later one. */
export const takesEveryWrite = ({ where = {}, also }: Variant, { resource }: RuleDescription) =>
  !also && Object.keys(where).every((key) => key === "namespaces" && resource.namespaced);

/** Each layer reverses the answer of those below it, in the namespaces that it matches. */
interface Layer {
  names: Set<string>;
  globs: Set<string>;
}

/** The answer in these namespaces, unless an earlier step has given one. */
type Step = [patterns: readonly string[], answer: boolean];

/** One override often gives many rules and kinds the same steps. The CEL is kept while the Config holds the first. */
const written = new WeakMap<Step[0], Map<string, string>>();

export function namespacesWhere(rule: RuleDescription, isWanted: (variant: Variant) => boolean): string {
  const steps: Step[] = [];
  let elsewhere = false;
  for (const variant of rule.variants) {
    const answer = isWanted(variant);
    if (!answer && !takesEveryWrite(variant, rule)) continue;
    const patterns = namespacesOf(variant, rule);
    if (!patterns) {
      elsewhere = answer;
      break;
    }
    steps.push([patterns, answer]);
  }
  const [first] = steps;
  if (!first) return elsewhere ? TRUE : FALSE;

  const known = written.get(first[0]) ?? new Map<string, string>();
  const key = JSON.stringify([steps, elsewhere]);
  const expression = known.get(key) ?? celFor(steps, elsewhere);
  written.set(first[0], known.set(key, expression));
  return expression;
}

function celFor(steps: readonly Step[], elsewhere: boolean): string {
  const layers: Layer[] = [];
  for (const [patterns, answer] of steps.toReversed()) {
    for (const pattern of patterns) place(pattern, answer !== elsewhere, layers);
  }
  return layers.reduce(
    (below, layer, index) => {
      const answer = (index % 2 === 0) !== elsewhere;
      return answer ? anyOf(isIn(layer), below) : allOf(not(isIn(layer)), below);
    },
    elsewhere ? TRUE : FALSE,
  );
}

/** Puts a pattern just above the highest that it contradicts. The even layers hold those that differ from the default. */
function place(pattern: string, differsFromDefault: boolean, layers: Layer[]): void {
  const parity = differsFromDefault ? 0 : 1;
  const height = layers.findLastIndex((layer, index) => index % 2 !== parity && overlaps(layer, pattern)) + 1;
  if (height === 0 && !differsFromDefault) return;
  const layer = (layers[height] ??= { names: new Set(), globs: new Set() });
  (pattern.includes("*") ? layer.globs : layer.names).add(pattern);
}

function overlaps({ names, globs }: Layer, pattern: string): boolean {
  for (const glob of globs) if (globsOverlap(glob, pattern)) return true;
  if (!pattern.includes("*")) return names.has(pattern);
  for (const name of names) if (globsOverlap(name, pattern)) return true;
  return false;
}

/** The Config allows only letters, digits, dashes and stars here, so nothing needs escaping. */
function isIn({ names, globs }: Layer): string {
  return anyOf(
    names.size > 0 && `request.namespace in ${JSON.stringify([...names].toSorted())}`,
    globs.size > 0 && namespaceFits([...globs]),
  );
}

export const namespaceFits = (globs: readonly string[]) =>
  `request.namespace.matches("^(${globs.toSorted().join("|").replaceAll("*", ".*")})$")`;
