// An image's name is a tenant's text, and here it becomes a host and a path.
import { DOCKER_HUB, parseImage, type Image } from "../../kube/image.ts";
import { truncate } from "../../support/text.ts";
import { HOST } from "./config.ts";
import { Rejected } from "./errors.ts";

const DOCKER_HUB_API = "registry-1.docker.io";
export const DIGEST = /^sha256:[a-f\d]{64}$/;

const SEGMENT = /^[a-z\d]([a-z\d._-]*[a-z\d])?$/;
const TAG = /^\w[\w.-]{0,127}$/;
const LONGEST_NAME = 512;

export interface Reference extends Image {
  host: string;
  path: string;
}

/** One spelling for each registry, so that no other slips past a pattern. */
export function canonicalHost(written: string): string {
  const host = written
    .toLowerCase()
    .replace(/:0+(?=\d+$)/, ":")
    .replace(/:443$/, "")
    .replace(/\.(?=(:\d+)?$)/, "");
  return host === DOCKER_HUB_API || host === `index.${DOCKER_HUB}` ? DOCKER_HUB : host;
}

export const apiHostOf = ({ host }: Reference) => (host === DOCKER_HUB ? DOCKER_HUB_API : host);

/** It takes any text. */
export function referenceOf(image: string): Reference {
  const { repository, tag, digest } = parseImage(image);
  const slash = repository.indexOf("/");
  const [host, rest] = [canonicalHost(repository.slice(0, slash)), repository.slice(slash + 1)];
  const path = host === DOCKER_HUB && !rest.includes("/") ? `library/${rest}` : rest;
  return { repository: `${host}/${path}`, host, path, tag, digest };
}

/** Every part of it is fit for a URL. */
export function checkedReference(image: string): Reference {
  const reference = referenceOf(image);
  const { host, path, tag = "latest", digest } = reference;
  const isSound =
    image.length <= LONGEST_NAME &&
    HOST.test(host) &&
    URL.canParse(`https://${host}`) &&
    path.split("/").every((segment) => SEGMENT.test(segment)) &&
    TAG.test(tag) &&
    (digest === undefined || DIGEST.test(digest));
  if (isSound) return reference;
  throw new Rejected(
    `${JSON.stringify(truncate(image, 200))} is not the name of an image with a SHA-256 digest or a tag`,
  );
}

/** The hosts that these patterns spell out. One that ends in a colon stands for all of its ports. */
export function hostsIn(patterns: readonly string[]): string[] {
  const hosts = patterns.map((pattern) => pattern.replace(/\/.*/s, "").replace(/\*$/, ""));
  return hosts.map(canonicalHost).filter((host) => HOST.test(host.replace(/:$/, "")));
}
