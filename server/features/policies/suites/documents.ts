import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import type { ZodType } from "zod";
import { validateSettings } from "../../../config/validate.ts";
import { parseStream, type Path } from "../../../manifests/yaml.ts";
import { messageOf, UsageError } from "../../../support/errors.ts";
import { AS_STORED, readManifests } from "../offline/files.ts";

export const TEST_FILE = /^kyverno-test\.ya?ml$/;

export interface Document<T> {
  file: string;
  value: T;
  lineOf: (path: Path) => number;
}

/** The file itself, or each test file below the folder. Those of a policy are often in a hidden folder. */
export async function testFilesAt(path: string): Promise<string[]> {
  if (!reading(path, () => statSync(path)).isDirectory()) return [path];
  const found = [];
  for (const entry of reading(path, () => readdirSync(path, { withFileTypes: true }))) {
    const child = join(path, entry.name);
    if (TEST_FILE.test(entry.name)) found.push(child);
    else if (entry.isDirectory() && !/^(\.git|node_modules)$/.test(entry.name))
      found.push(...(await testFilesAt(child)));
  }
  return found.toSorted();
}

/** There is at least one. It rejects with a UsageError that names the file, the line and the field. */
export async function readDocuments<T>(file: string, schema: ZodType<T>): Promise<[Document<T>, ...Document<T>[]]> {
  const [first, ...rest] = parseStream(reading(file, () => readFileSync(file))).map(({ lineOf, ...parsed }) => {
    if (parsed.error) throw new UsageError(`${file}:${parsed.error.line}: ${parsed.error.message}`);
    return { file, lineOf, value: validateSettings(schema, parsed.value, (path) => `${file}:${lineOf(path)}`) };
  });
  if (!first) throw new UsageError(`${file} is empty.`);
  return [first, ...rest];
}

/** A path as one file writes it. */
export const beside = (file: string, path: string) => (isAbsolute(path) ? path : join(dirname(file), path));

/** The objects in the files that a test names. */
export function readBeside(file: string, paths: readonly string[], options = AS_STORED) {
  return readManifests(
    paths.map((path) => beside(file, path)),
    { ...options, takesAnyLabels: true },
  );
}

/** Synchronously, since waiting for each of thousands of small reads takes longer than the suites do. */
function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UsageError(`cannot read ${path}: ${messageOf(error)}`);
  }
}
