// An image's manifest and config, in the shapes that Kyverno's two languages give them.
import { DOCKER_HUB, OLD_DOCKER_HUB } from "../../../kube/image.ts";
import type { Fields } from "../../../support/json.ts";
import type { Access, ImageReader } from "../images.ts";
import { referenceOf } from "../reference.ts";

function namesOf(image: string) {
  const { host, path, tag = "latest", digest } = referenceOf(image);
  const registry = host === DOCKER_HUB ? OLD_DOCKER_HUB : host;
  return { image, registry, repository: path, identifier: digest ?? tag };
}

/** For the context entry `imageRegistry`. */
export async function classicImageData(images: ImageReader, image: string, access: Access): Promise<Fields> {
  const { digest, index, manifest, config } = await images.dataOf(image, access);
  const names = namesOf(image);
  const resolvedImage = `${names.registry}/${names.repository}@${digest}`;
  return { ...names, resolvedImage, manifestList: index ?? null, manifest, configData: config };
}

/** For `image.GetMetadata` and `getImageData`. */
export async function celImageData(images: ImageReader, image: string, access: Access = {}): Promise<Fields> {
  const { digest, index, manifest, config } = await images.dataOf(image, access);
  const names = namesOf(image);
  const tag = names.identifier === digest ? undefined : names.identifier;
  const resolvedImage = `${names.registry}/${names.repository}${tag ? `:${tag}` : ""}@${digest}`;
  return {
    ...names,
    resolvedImage,
    ...(tag && { tag }),
    digest,
    ...(index && { imageIndex: index }),
    manifest,
    config,
  };
}
