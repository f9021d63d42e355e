// Image names, read as containerd reads them.
import { z, type Pod } from "../../../api.ts";
import { allOf, every, everyContainer, literal } from "./cel.ts";
import { containersIn } from "./containers.ts";

export const DOCKER_HUB = "docker.io";
export const OLD_DOCKER_HUB = "index.docker.io";
export const OFFICIAL_IMAGES = `${DOCKER_HUB}/library`;

export interface Image {
  /** With its registry: `nginx` is `docker.io/library/nginx`. */
  repository: string;
  tag?: string;
  digest?: string;
}

export function parseImage(reference: string): Image {
  const [name, digest] = cut(reference, "@");
  const [first, rest] = cut(name, "/");
  const hasRegistry = rest !== undefined && isRegistry(first);
  const registry = hasRegistry ? normalRegistry(first) : DOCKER_HUB;
  const [path, tag] = cut(hasRegistry ? rest : name, ":");
  const parent = registry === DOCKER_HUB && !path.includes("/") ? OFFICIAL_IMAGES : registry;
  return { repository: `${parent}/${path}`, tag, digest };
}

export function formatImage({ repository, tag, digest }: Image): string {
  return `${repository}${tag === undefined ? "" : `:${tag}`}${digest === undefined ? "" : `@${digest}`}`;
}

/** Whether the first part of a name is a host, and not an account on Docker Hub. */
export const isRegistry = (part: string) => part === "localhost" || /[.:A-Z]/.test(part);

function normalRegistry(host: string): string {
  const lower = host.toLowerCase();
  return lower === OLD_DOCKER_HUB ? DOCKER_HUB : lower;
}

function cut(text: string, separator: string): [string, string?] {
  const at = text.indexOf(separator);
  return at < 0 ? [text] : [text.slice(0, at), text.slice(at + 1)];
}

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
