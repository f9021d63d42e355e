import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { z } from "zod";
import { isKind, type KubeObject, type RawObject, type Resource } from "../kube/object.ts";
import { messageOf, UsageError } from "../support/errors.ts";
import { fieldsOf, isFields, listOf, textOf } from "../support/json.ts";
import { didYouMean } from "../support/text.ts";
import type { Document, Path } from "./document.ts";
import { readSource, sourcesIn, type Source } from "./stream.ts";
import { YamlError } from "./tree.ts";

export interface Manifest {
  object: RawObject;
  file: string;
  /** The line of a field of the object, or of the nearest one above it that is written. */
  lineOf: (path: Path) => number;
  /** What kubectl accepts, but is probably a mistake. */
  warnings?: string[];
}

export interface Unreadable {
  file: string;
  line: number;
  message: string;
  /** It is valid YAML, but makes no attempt to be a Kubernetes object, as Helm's values do not. */
  notAnObject?: boolean;
}

const text = z.string({
  error: ({ input }) => (input === undefined ? "is missing" : "must be text: put it in quotes"),
});
const strings = z.record(z.string(), text, "must be a map").optional();

// Only what Gatehouse itself relies on. The rest of each kind's schema is the API server's to check.
const objectSchema = z.looseObject({
  apiVersion: text,
  kind: text.regex(/^[A-Za-z][-A-Za-z0-9]*$/, "must be the name of a kind, such as Ingress"),
  metadata: z
    .looseObject(
      { name: text.optional(), namespace: text.optional(), labels: strings, annotations: strings },
      "must be a map",
    )
    .optional(),
});

/** A kind, with more that its objects must meet. */
export type KindSchema = Resource<KubeObject> & { schema?: z.ZodType };

export interface ReadOptions {
  /** In any other object a field that is null is left out, as the API server would leave it. */
  keepsNulls?: (object: RawObject) => boolean;
  /** Labels and annotations need not be text, which Kyverno's CLI does not ask of a test's objects. */
  takesAnyLabels?: boolean;
}

export interface Manifests {
  manifests: Manifest[];
  broken: Unreadable[];
}

/** The objects in a YAML or JSON stream, as kubectl reads them and with Lists unpacked, and what could not be read. */
export function parseManifests(
  bytes: Uint8Array,
  file: string,
  schemas: readonly KindSchema[] = [],
  { keepsNulls, takesAnyLabels }: ReadOptions = {},
): Manifests {
  const manifests: Manifest[] = [];
  const broken: Unreadable[] = [];

  function add(source: Source): void {
    const document = readSource(source);
    if (!document || isKustomization(document.value, file)) return;
    const { value, lineOf, warnings } = document;
    const first = manifests.length;
    for (const { item, at } of unpacked(value, [])) {
      const object = (isFields(item) && keepsNulls?.(item) ? structuredClone(item) : item) as RawObject;
      dropNulls(item);
      const problem = problemWith(takesAnyLabels ? withoutLabels(item) : item, schemas);
      if (!problem) manifests.push({ object, file, lineOf: lazyLines(source, at, lineOf(at)) });
      else {
        const { path, ...rest } = problem;
        broken.push({ file, line: lineOf([...at, ...path]), ...rest });
      }
    }
    const added = manifests.slice(first);
    for (const { line, message } of warnings) {
      const owner = added.findLast((manifest) => manifest.lineOf([]) <= line) ?? added[0];
      if (owner) (owner.warnings ??= []).push(`line ${line} ${message}`);
    }
  }

  for (const source of sourcesIn(bytes)) {
    try {
      add(source);
    } catch (error) {
      if (!(error instanceof YamlError)) throw error;
      broken.push({ file, line: error.line, message: error.message });
    }
  }
  return { manifests, broken };
}

/** The items of a List are asked about one after another. */
let lastRead: { source: Source; document?: Document } | undefined;

/** Few objects break a rule, so their fields' lines are not kept. A document is read again when one is asked for. */
function lazyLines(source: Source, at: Path, line: number): Manifest["lineOf"] {
  return (path) => {
    if (path.length === 0) return line;
    if (lastRead?.source !== source) lastRead = { source, document: readSource(source) };
    return lastRead.document?.lineOf([...at, ...path]) ?? line;
  };
}

/** It may look like an object, but is never sent to a cluster. Under its usual name it needs no apiVersion. */
function isKustomization(value: unknown, file: string): boolean {
  const apiVersion = textOf(fieldsOf(value)["apiVersion"]);
  return apiVersion?.startsWith("kustomize.config.") ?? /^kustomization(\.ya?ml)?$/i.test(basename(file));
}

function* unpacked(value: unknown, at: Path): Generator<{ item: unknown; at: Path }> {
  const { apiVersion, kind, items: written } = fieldsOf(value);
  const items = written ?? [];
  if (!isList(value) || !Array.isArray(items)) return yield { item: value, at };
  // The API server leaves the type out of a typed list's items.
  const type = kind === "List" ? {} : { apiVersion, kind: String(kind).slice(0, -"List".length) };
  for (const [index, item] of items.entries()) yield* unpacked({ ...type, ...fieldsOf(item) }, [...at, "items", index]);
}

function isList(value: unknown): boolean {
  const { kind, items } = fieldsOf(value);
  return kind === "List" || (textOf(kind)?.endsWith("List") === true && items !== undefined);
}

function withoutLabels(value: unknown): unknown {
  if (!isFields(value) || !isFields(value["metadata"])) return value;
  return { ...value, metadata: { ...value["metadata"], labels: undefined, annotations: undefined } };
}

function problemWith(
  value: unknown,
  schemas: readonly KindSchema[],
): (Pick<Unreadable, "message" | "notAnObject"> & { path: Path }) | undefined {
  const fields = fieldsOf(value);
  const [apiVersion, kind] = [textOf(fields["apiVersion"]), textOf(fields["kind"])];
  if (isList(value)) return { path: ["items"], message: "items must be a list" };
  if (!kind && !("metadata" in fields) && !listOf(value).some((item) => "kind" in fieldsOf(item))) {
    return { path: [], message: "this is not a Kubernetes object: it has no kind", notAnObject: true };
  }
  if (!isFields(value)) return { path: [], message: "this is a bare list: put it in a List's items" };
  const { schema } = schemas.find((resource) => isKind({ apiVersion, kind }, resource)) ?? {};
  const [issue] =
    (objectSchema.safeParse(value).error ?? schema?.safeParse(value, { error: explain }).error)?.issues ?? [];
  if (!issue) return undefined;
  // Some messages go on from the field's name, as "must be text" does, and others stand alone.
  const joint = /^(is|must|has) /.test(issue.message) ? " " : ": ";
  return { path: issue.path as Path, message: z.core.toDotPath(issue.path) + joint + issue.message };
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type" && issue.input === undefined) return "is missing";
  if (issue.code !== "unrecognized_keys") return undefined;
  const [key = ""] = issue.keys;
  const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
  return `has the unknown field "${key}". ${didYouMean(key, known)}`;
}

/** The objects in a file, all of which must be readable. It rejects with a UsageError that has the file and line. */
export async function readObjects(file: string): Promise<RawObject[]> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new UsageError(`${file}: cannot read it: ${messageOf(error)}`);
  });
  const { manifests, broken } = parseManifests(bytes, file);
  if (broken[0]) throw new UsageError(`${file}:${broken[0].line}: ${broken[0].message}`);
  return manifests.map(({ object }) => object);
}

/** The API server drops a field with no value before any webhook sees it. */
function dropNulls(value: unknown): void {
  if (Array.isArray(value)) value.forEach(dropNulls);
  if (!isFields(value)) return;
  for (const key in value) {
    const field = value[key];
    if (field === null) delete value[key];
    else if (typeof field === "object") dropNulls(field);
  }
}
