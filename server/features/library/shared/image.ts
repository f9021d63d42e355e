// The images of a Pod, and the prefixes that rules compare them with.
import { z, type Pod } from "../../../api.ts";
import { normalRegistry } from "../../../kube/image.ts";
import { allOf, every, everyContainer, literal } from "./cel.ts";
import { containersIn } from "./containers.ts";

export * from "../../../kube/image.ts";

/** A prefix ends at a slash, so `ghcr.io/acme` does not cover `ghcr.io/acme-evil`. */
export function isUnder(repository: string, prefix: string): boolean {
  return repository.startsWith(prefix) && (repository.length === prefix.length || repository[prefix.length] === "/");
}

const PREFIX =
  /^(localhost|[a-z0-9-]+(\.[a-z0-9-]+)+|([a-z0-9-]+|\[[0-9a-f:]+\])(?=:))(:\d+)?(\/[a-z0-9][a-z0-9._-]*)*$/;

/** A registry, a path in one, or a whole repository. */
export const imagePrefix = z
  .string()
  .transform((text) => text.replace(/\/$/, "").replace(/^[^/]+/, normalRegistry))
  .refine((prefix) => PREFIX.test(prefix), {
    error:
      "expected a registry's host and perhaps a path, such as ghcr.io/acme or docker.io/library, " +
      "with no scheme, wildcard or tag",
  });

export interface ImageField {
  reference: string;
  field: string;
  replace(reference: string): void;
}

/**
 * Every image that the Pod pulls: its containers', and those that it mounts as volumes.
 * A missing one is the API server's to refuse, or a later step's to fill in.
 */
export function* imagesOf(pod: Pod): Generator<ImageField> {
  for (const { container, field } of containersIn(pod)) {
    if (!container.image) continue;
    const replace = (reference: string) => (container.image = reference);
    yield { reference: container.image, field: `${field}.image`, replace };
  }
  for (const [index, { image }] of (pod.spec.volumes ?? []).entries()) {
    if (!image?.reference) continue;
    const replace = (reference: string) => (image.reference = reference);
    yield { reference: image.reference, field: `spec.volumes[${index}].image.reference`, replace };
  }
}

/** Istio's injector replaces an image only while it is exactly "auto". OpenShift's image triggers fill in a blank one. */
export const isPlaceholder = (reference: string) => reference === "auto" || reference.trim() === "";

/** The images to judge. A template may hold a placeholder, since its Pods are judged by what they get in its place. */
export function* finalImagesOf(pod: Pod, kind: string): Generator<ImageField> {
  for (const image of imagesOf(pod)) if (kind === "Pod" || !isPlaceholder(image.reference)) yield image;
}

/** Comparing a string costs by its length. This holds the longest repository, with a tag and a digest. */
const LONGEST_REFERENCE = 400;

export const imageStartsWith = (text: string) => `c.image.startsWith(${literal(text)})`;

/** CEL: whether each `c.image` meets the condition. A Pod that mounts an image is left to the rule. */
export function everyImage(condition: string): string {
  return allOf(
    everyContainer(`has(c.image) && c.image.size() <= ${LONGEST_REFERENCE} && ${condition}`),
    every("object.spec.volumes", "v", "!has(v.image)"),
  );
}
