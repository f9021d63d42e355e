// The containers of a write, as `containers` and `images` in a `where` see them.
import type { Where } from "../config/where.ts";
import { formatImage, parseImage } from "../kube/image.ts";
import type { RawObject } from "../kube/object.ts";
import { CONTAINER_LISTS, TEMPLATE_PATHS, type PodKind } from "../rules/workloads.ts";
import { matchesAny, matchesGlob } from "../support/glob.ts";
import { fieldsOf, listOf, textOf, valueAt, type Fields } from "../support/json.ts";

/** A container, or a volume that mounts an image, which has no `name` here. */
export interface Container {
  name?: string;
  image?: string;
}

export function isNamedBy({ containers, images }: Where, { name, image }: Container): boolean {
  if (containers && (name === undefined || !matchesAny(containers, name))) return false;
  return !images || (image !== undefined && images.some((glob) => fitsImage(glob, image)));
}

/** Both are read in full, or `nginx*` would cover `nginx.evil.example/app`. A glob need not mention the tag. */
function fitsImage(glob: string, reference: string): boolean {
  const image = parseImage(reference);
  const full = glob.startsWith("*") ? glob : formatImage(parseImage(glob));
  const spellings = [{}, { tag: undefined }, { digest: undefined }, { tag: undefined, digest: undefined }];
  return spellings.some((without) => matchesGlob(full, formatImage({ ...image, ...without })));
}

const IN_CONTAINER = new RegExp(`^((?:\\w+\\.)*)(${CONTAINER_LISTS.join("|")}|volumes)\\[(\\d+)\\]`);

/** The container that a field such as `spec.containers[1].image` is in. */
export function containerAt(object: RawObject, field: string): Container | undefined {
  const [, above = "", list, index] = IN_CONTAINER.exec(field) ?? [];
  if (!list) return undefined;
  const item = listOf(valueAt(object, `${above}${list}`.split(".")))[Number(index)];
  return list === "volumes" ? { image: textOf(valueAt(item, ["image", "reference"])) } : asContainer(item);
}

const asContainer = (item: unknown) => ({
  name: textOf(fieldsOf(item)["name"]),
  image: textOf(fieldsOf(item)["image"]),
});

/** A kind that is not Kubernetes' own most likely keeps its Pod as a Deployment does. */
function specPathOf({ kind = "" }: RawObject): string[] {
  return [...TEMPLATE_PATHS[Object.hasOwn(TEMPLATE_PATHS, kind) ? (kind as PodKind) : "Deployment"], "spec"];
}

export function containersOf(object: RawObject): Container[] {
  const spec = fieldsOf(valueAt(object, specPathOf(object)));
  return CONTAINER_LISTS.flatMap((list) => listOf(spec[list]).map(asContainer));
}

export function withOnly(isKept: (container: Container) => boolean, object: RawObject): RawObject {
  function edited(fields: Fields, [key, ...below]: readonly string[]): Fields {
    if (key) return fields[key] ? { ...fields, [key]: edited(fieldsOf(fields[key]), below) } : fields;
    const lists = CONTAINER_LISTS.filter((list) => fields[list]);
    const kept = lists.map((list) => [list, listOf(fields[list]).filter((item) => isKept(asContainer(item)))] as const);
    return { ...fields, ...Object.fromEntries(kept) };
  }
  return edited(object, specPathOf(object));
}
