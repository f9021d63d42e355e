// Prefixes with a `*`. It stays within one label of the host, or one part of the path, so that
// `*.example.com` covers neither `evil.org/a.example.com` nor a host that someone else runs further down.
import { z } from "../../../../api.ts";
import { isGlob, matchesGlob } from "../../../../support/glob.ts";
import { literal } from "../../shared/cel.ts";
import { DOCKER_HUB, imagePrefix, isUnder, OLD_DOCKER_HUB } from "../../shared/image.ts";

export { isGlob };

/** The host needs a dot, and its last label no star: `example.com*` would cover `example.community`. */
const GLOB = /^([a-z0-9*-]+\.)+[a-z0-9-]+(:(\d+|\*))?(\/[a-z0-9*][a-z0-9._*-]*)*$/;

export const prefixOrGlob = z.string().transform((text, context) => {
  const glob = text.replace(/\/$/, "").replace(/^[^/]+/, (host) => host.toLowerCase());
  if (isGlob(glob) && GLOB.test(glob)) return glob.replace(/^index\.(?=docker\.io\/)/, "");
  const { data } = imagePrefix.safeParse(text);
  const examples = "ghcr.io/acme, docker.io/library or *.azurecr.io";
  if (!data)
    context.addIssue(`expected a registry's host and perhaps a path, such as ${examples}, with no scheme or tag`);
  return data ?? z.NEVER;
});

export function covers(prefix: string, repository: string): boolean {
  if (!isGlob(prefix)) return isUnder(repository, prefix);
  const [host = "", ...path] = prefix.split("/");
  const [registry = "", ...parts] = repository.split("/", path.length + 1);
  return fitsHost(host, registry) && fitsEach(path, parts);
}

const fitsHost = (glob: string, host: string) => fitsEach(glob.split(/([.:])/), host.split(/([.:])/));

const fitsEach = (globs: readonly string[], texts: readonly string[]) =>
  globs.length === texts.length && globs.every((glob, index) => matchesGlob(glob, texts[index] ?? ""));

/** CEL that is true only of an image under the glob. It leaves out the names that Docker Hub reads in its own way. */
export function testsForGlob(glob: string): string[] {
  const [host = "", ...path] = glob.split("/");
  if (fitsHost(host, OLD_DOCKER_HUB)) return [];
  const mayEndThere = path.length > (fitsHost(host, DOCKER_HUB) ? 1 : 0);
  const parts = [regexOf(host, "[a-z0-9-]*"), ...path.map((part) => regexOf(part, "[^/:@]*"))];
  return [`c.image.matches(${literal(`^${parts.join("/")}${mayEndThere ? "[/:@]" : "/"}`)})`];
}

const regexOf = (glob: string, star: string) => glob.replaceAll(".", "[.]").replaceAll("*", star);
