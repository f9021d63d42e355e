// Image names, read as containerd reads them.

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

export function normalRegistry(host: string): string {
  const lower = host.toLowerCase();
  return lower === OLD_DOCKER_HUB ? DOCKER_HUB : lower;
}

function cut(text: string, separator: string): [string, string?] {
  const at = text.indexOf(separator);
  return at < 0 ? [text] : [text.slice(0, at), text.slice(at + 1)];
}
