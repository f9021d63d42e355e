// The variable `images`.
import { CelError } from "../../../cel/cel.ts";
import { isRegistry } from "../../../kube/image.ts";
import type { RawObject } from "../../../kube/object.ts";
import type { Path } from "../../../manifests/yaml.ts";
import { CONTAINER_LISTS } from "../../../rules/workloads.ts";
import { isFields } from "../../../support/json.ts";
import type { FieldError } from "../field-errors.ts";
import type { ImageExtractor } from "./schema.ts";
import type { Scope } from "./scope.ts";
import { templatePathOf } from "./template.ts";
import { compileExpression } from "./variables.ts";

export interface ImageName {
  registry: string;
  /** The last part of the path. */
  name: string;
  path: string;
  tag?: string;
  digest?: string;
  reference: string;
  referenceWithTag: string;
}

/** By the list that holds them, and then by the container's name. The pointer is into what was written. */
export type Images = Record<string, Record<string, ImageName & { jsonPointer: string }>>;

/** The part of a `Call` that is needed here. */
interface Holder {
  object: RawObject;
  pointer: string;
  scope: Scope;
}

interface Extractor {
  name: string;
  /** The way to the maps that hold an image, in which `*` is every item. */
  steps: readonly string[];
  key?: string;
  value: string;
  jmesPath?: ReturnType<typeof compileExpression>;
}

export function standardImagesOf(call: Holder): Images {
  const template = templatePathOf(call.object);
  if (!template) return {};
  const extractors = CONTAINER_LISTS.map((name) => {
    return { name, steps: [...template, "spec", name, "*"], key: "name", value: "image" };
  });
  return extract(extractors, call);
}

export function compileImageExtractors(byKind: Record<string, ImageExtractor[]>, at: Path, errors: FieldError[]) {
  const compile = ({ path, name, key, value, jmesPath }: ImageExtractor, here: Path): Extractor => {
    const steps = path.split("/").flatMap((step) => step.trim() || []);
    return {
      name: name || "custom",
      value: value || (steps.pop() ?? ""),
      steps,
      key,
      jmesPath: jmesPath ? compileExpression(jmesPath, [...here, "jmesPath"], errors) : undefined,
    };
  };
  const compiled = new Map(
    Object.entries(byKind).map(([kind, all]) => [kind, all.map((one, index) => compile(one, [...at, kind, index]))]),
  );
  return (call: Holder): Images => {
    const extractors = compiled.get(call.object.kind ?? "");
    return extractors ? extract(extractors, call) : standardImagesOf(call);
  };
}

function extract(extractors: readonly Extractor[], call: Holder): Images {
  const lists = extractors.map(({ name, steps, key, value, jmesPath }) => {
    const found = [...holdersIn(call.object, steps, call.pointer, call.scope)].flatMap(([pointer, holder]) => {
      const id = key ? holder[key] : `${pointer}/${value}`;
      if (typeof id !== "string") throw new CelError(`the holder of an image at ${pointer} has no ${key}`);
      const written = holder[value];
      if (typeof written !== "string" || !written.trim()) return [];
      call.scope.meter.charge(20 + written.length);
      const jsonPointer = `${pointer}/${value}`;
      const image = jmesPath ? jmesPath.search(written, call.scope) : written;
      if (typeof image !== "string") throw new CelError(`the jmesPath of the image at ${jsonPointer} gives no text`);
      return [[id, { ...parseImageName(image), jsonPointer }] as const];
    });
    return [name, found] as const;
  });
  return Object.fromEntries(
    lists.flatMap(([name, found]) => (found.length > 0 ? [[name, Object.fromEntries(found)]] : [])),
  );
}

function* holdersIn(
  value: unknown,
  steps: readonly string[],
  pointer: string,
  scope: Scope,
): Generator<[string, Record<string, unknown>]> {
  scope.meter.charge(5 + steps.length);
  const [step, ...rest] = steps;
  if (value === null) return;
  if (typeof value !== "object" || (step !== "*" && !isFields(value))) {
    throw new CelError(`${pointer} is not what holds images`);
  }
  if (step === undefined) {
    yield [pointer, value as Record<string, unknown>];
    return;
  }
  for (const key of step === "*" ? Object.keys(value) : [step]) {
    if (Object.hasOwn(value, key)) yield* holdersIn(value[key as keyof object], rest, `${pointer}/${key}`, scope);
  }
}

const LONGEST_NAME = 1024;
const PARTS =
  /^(?<registry>[\w.:[\]-]+)\/(?<path>[a-z\d][a-z\d._/-]*)(:(?<tag>\w[\w.-]{0,127}))?(@(?<digest>[\w+.-]+:[a-fA-F\d]{32,}))?$/;

/** As Kyverno reads it, which puts no `library/` before an official image. */
export function parseImageName(image: string): ImageName {
  const hasRegistry = image.includes("/") && isRegistry(image.slice(0, image.indexOf("/")));
  const parts = image.length <= LONGEST_NAME && PARTS.exec(hasRegistry ? image : `docker.io/${image}`)?.groups;
  if (!parts) throw new CelError(`${JSON.stringify(image.slice(0, 200))} is not the name of an image`);
  const { registry = "", path = "", digest, tag = digest ? "" : "latest" } = parts;
  const referenceWithTag = `${registry}/${path}:${tag}`;
  return {
    registry,
    name: path.slice(path.lastIndexOf("/") + 1),
    path,
    ...(tag && { tag }),
    ...(digest && { digest }),
    reference: digest ? `${registry}/${path}@${digest}` : referenceWithTag,
    referenceWithTag,
  };
}
