// The two sides that `check` compares. A render that fails leaves one empty, and that must not read as a pass.
import type { Config } from "../config/schema.ts";
import { findManifests, hasManifests, type Found } from "../manifests/find.ts";
import type { KindSchema, Manifest, Manifests } from "../manifests/parse.ts";
import { UsageError } from "../support/errors.ts";
import type { Result } from "./report.ts";

export interface Input {
  now: Manifests;
  old: Manifest[];
  /** What was left out, where that is no error. */
  warnings: string[];
}

export async function readInput(paths: string[], oldPaths: string[], schemas: readonly KindSchema[]): Promise<Input> {
  if (paths.includes("-") && oldPaths.includes("-")) {
    throw new UsageError("standard input cannot be both the manifests and --old. Save one of them to a file.");
  }
  const now = await findManifests(paths, schemas);
  const old = await findManifests(oldPaths, schemas);
  const hasOld = old.manifests.length > 0;

  // A change may delete a folder's last manifest.
  const [empty] = [...now.empty.filter(({ isFolder }) => !(isFolder && hasOld)), ...old.empty];
  if (empty) throw emptyError(empty);
  if (!hasManifests(now) && !hasOld) throw noManifestsError(paths);
  if (!hasManifests(old) && old.broken.length > 0) throw noManifestsError(oldPaths);

  const warnings = [
    ...[...now.emptyInFolders, ...old.emptyInFolders].map((file) => `${file}: warning: this file is empty`),
    // Not an error, or the change that mends such a document could never pass.
    ...old.broken.map(
      ({ file, line, message }) => `${file}:${line}: warning: this old document is left out: ${message}`,
    ),
  ];
  return { now, old: old.manifests, warnings };
}

/** Without a Namespace's labels, an override may miss a write that it would take in the cluster. */
export function unknownLabelsWarnings({ overrides }: Config, results: readonly Result[]): string[] {
  if (!overrides.some(({ where }) => where?.namespaceLabels)) return [];
  const given = new Set(results.filter(({ kind }) => kind === "Namespace").map(({ name }) => name));
  const unknown = new Set(results.flatMap(({ namespace }) => (namespace && !given.has(namespace) ? [namespace] : [])));
  if (unknown.size === 0) return [];
  const names = [...unknown].join(", ");
  return [`warning: overrides took these namespaces to have no labels: ${names}. Add their Namespaces to the input.`];
}

const nameOf = (path: string) => (path === "-" ? "standard input" : path);

function emptyError({ path, isFolder }: Found["empty"][number]): UsageError {
  if (isFolder) return noManifestsError([path]);
  const remedy =
    "See whether the command that makes it failed. If you mean no objects, leave it out or give an empty List.";
  return new UsageError(`${nameOf(path)} is empty, so it holds no manifests. ${remedy}`);
}

function noManifestsError(paths: string[]): UsageError {
  const remedy = "Name YAML or JSON that kubectl could apply, or pipe in what kustomize or Helm builds.";
  return new UsageError(
    `${paths.map(nameOf).join(", ")} ${paths.length === 1 ? "holds" : "hold"} no manifests. ${remedy}`,
  );
}
