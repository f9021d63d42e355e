// Files are read synchronously. Nothing else runs meanwhile, and waiting for each call was half of `gatehouse test`.
import { createReadStream, existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { MIB } from "../support/bytes.ts";
import { messageOf, UsageError } from "../support/errors.ts";
import { parseManifests, type KindSchema, type Manifests, type ReadOptions } from "./parse.ts";
import { parseStream } from "./yaml.ts";

/** Parsing takes some fifty times a file's size in memory. */
const MAX_FILE_MIB = 16;

export interface Found extends Manifests {
  /** Of the paths given, the files with no document, and the folders with no manifest. */
  empty: { path: string; isFolder: boolean }[];
  /** The files of no bytes inside the folders. */
  emptyInFolders: string[];
}

interface Content extends Manifests {
  size: number;
  hasNoDocument: boolean;
}

/** Reads files, folders and, for "-", standard input. */
export async function findManifests(
  paths: readonly string[],
  schemas: readonly KindSchema[],
  options?: ReadOptions,
): Promise<Found> {
  const byRealPath = new Map<string, Content>();
  const named = new Set<string>();
  const empty: Found["empty"] = [];
  const emptyInFolders: string[] = [];

  for (const path of paths) {
    let [isFolder, isEmpty] = [true, true];
    try {
      for (const { file, real } of path === "-" ? [{ file: "<stdin>", real: "-" }] : filesAt(path)) {
        const read = () => (path === "-" ? bytesOf(process.stdin, file) : bytesAt(file));
        const content = byRealPath.get(real) ?? contentOf(await read(), file, schemas, options);
        byRealPath.set(real, content);
        isFolder = path !== "-" && file !== path;
        isEmpty &&= isFolder ? !hasManifests(content) : content.hasNoDocument;
        if (!isFolder) named.add(file);
        else if (content.size === 0) emptyInFolders.push(file);
      }
    } catch (error) {
      throw new UsageError(`cannot read ${path}: ${messageOf(error)}`);
    }
    if (isEmpty) empty.push({ path, isFolder });
  }

  const contents = [...byRealPath.values()];
  return {
    manifests: contents.flatMap(({ manifests }) => manifests),
    // A folder may hold other YAML, but a file that was named or that has manifests should hold nothing else.
    broken: contents.flatMap(({ manifests, broken }) =>
      broken.filter(({ file, notAnObject }) => !notAnObject || named.has(file) || manifests.length > 0),
    ),
    empty,
    emptyInFolders,
  };
}

/** Whether there is an object, or an attempt at one. */
export function hasManifests({ manifests, broken }: Manifests): boolean {
  return manifests.length > 0 || broken.some(({ notAnObject }) => !notAnObject);
}

function contentOf(bytes: Buffer, file: string, schemas: readonly KindSchema[], options?: ReadOptions): Content {
  const parsed = parseManifests(bytes, file, schemas, options);
  // An empty List and a kustomization are documents, though they give no object.
  const hasNoDocument = parsed.manifests.length + parsed.broken.length === 0 && parseStream(bytes).length === 0;
  return { ...parsed, size: bytes.length, hasNoDocument };
}

function* filesAt(path: string, above: string[] = []): Generator<{ file: string; real: string }> {
  const kind = statSync(path);
  // A pipe, as from `<(kustomize build)`, has no real path.
  const real = kind.isFIFO() || kind.isSocket() ? path : realpathSync.native(path);
  if (!kind.isDirectory()) return yield { file: path, real };
  if (above.includes(real)) return;
  for (const name of readdirSync(path).toSorted()) {
    if (name.startsWith(".") || name === "node_modules") continue;
    const child = join(path, name);
    const isFolder = existsSync(child) && statSync(child).isDirectory();
    if (isFolder || /\.(ya?ml|json)$/i.test(name)) yield* filesAt(child, [...above, real]);
  }
}

/** A pipe has no size until it has been read. */
function bytesAt(file: string): Buffer | Promise<Buffer> {
  const kind = statSync(file);
  return kind.isFile() && kind.size <= MAX_FILE_MIB * MIB ? readFileSync(file) : bytesOf(createReadStream(file), file);
}

async function bytesOf(stream: Readable, file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_FILE_MIB * MIB) throw new Error(`${file} is over ${MAX_FILE_MIB} MiB. Split it.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
