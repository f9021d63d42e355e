// Which images `signed-images` is for.
import { z } from "zod";
import { DOCKER_HUB, isRegistry } from "../../../kube/image.ts";
import { globsOverlap, headOf, matchesGlob } from "../../../support/glob.ts";
import { allOf, anyOf } from "../../library/shared/cel.ts";
import { imageStartsWith, isUnder } from "../../library/shared/image.ts";
import { canonicalHost, referenceOf } from "../reference.ts";

/** Keeps the condition within a tenth of the cost limit. With more, every Pod makes a call. */
const MOST_TESTS = 32;

function isPattern(pattern: string): boolean {
  const [host = "", ...path] = pattern.split("/");
  const hasHost = host.startsWith("*") || isRegistry(host.replace(/\*$/, ""));
  return hasHost && /^[a-z\d.:*[\]-]+$/.test(host) && path.every((segment) => /^[a-z\d._*-]+$/.test(segment));
}

/** It has no tag, since a digest alone would slip past one. */
export const imagePattern = z
  .string()
  .transform((text) => text.replace(/^([^/]+\/.*)[:@]\*$|\/$/, "$1").replace(/^[^/]+/, canonicalHost))
  .refine(
    isPattern,
    "expected a registry's host and perhaps a path, such as ghcr.io/acme or *.corp.example/*, with no tag",
  );

/** One with no star is a prefix that ends at a slash. */
export function isCovered(image: string, patterns: readonly string[]): boolean {
  const { repository } = referenceOf(image);
  return patterns.some((one) => (one.includes("*") ? matchesGlob(one, repository) : isUnder(repository, one)));
}

/** CEL: whether `c.image` is plainly not covered. A name that has another spelling is left to the rule. */
export function isPlainlyOutside(patterns: readonly string[]): string | undefined {
  const heads = [...new Set(patterns.map(headOf))];
  if (heads.includes("") || heads.length > MOST_TESTS) return undefined;
  const isElsewhere = allOf(
    'c.image.matches("^[a-z0-9-]+([.][a-z0-9-]+)+(:[1-9][0-9]{3,4})?/")',
    `!c.image.contains("${DOCKER_HUB}/")`,
    ...heads.map((head) => `!${imageStartsWith(head)}`),
  );
  if (heads.some((head) => globsOverlap(`${head}*`, `${DOCKER_HUB}/*`))) return isElsewhere;
  const isOnHub = allOf('c.image.matches("^([^/]*$|[a-z0-9_-]+/|docker[.]io/)")', `!${imageStartsWith("localhost/")}`);
  return anyOf(isElsewhere, isOnHub);
}
