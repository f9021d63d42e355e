import { existsSync } from "node:fs";
import { join } from "node:path";
import type { RawObject } from "../../kube/object.ts";
import { findManifests } from "../../manifests/find.ts";
import { messageOf, UsageError } from "../../support/errors.ts";
import { kustomize } from "../tools/kustomize.ts";

export const CRD_KIND = "CustomResourceDefinition";

const KUSTOMIZATION_FILES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/** A file, a folder or a kustomization that holds CRDs, or one CRD itself. */
export type CrdSource = string | RawObject;

/** Other objects beside the CRDs are left out. It rejects with a UsageError if a source has no CRD. */
export async function crdsFrom(sources: CrdSource | readonly CrdSource[]): Promise<RawObject[]> {
  const found = [sources].flat().map(async (source) => {
    const objects = typeof source === "string" ? await objectsAt(source) : [source];
    const crds = objects.filter(({ kind }) => kind === CRD_KIND);
    if (crds.length > 0) return crds;
    const what = typeof source === "string" ? `${source} holds no` : "an object among the CRDs is not a";
    throw new UsageError(`${what} ${CRD_KIND}. Name a file, a folder or a kustomization that holds one.`);
  });
  return (await Promise.all(found)).flat();
}

async function objectsAt(path: string): Promise<RawObject[]> {
  if (KUSTOMIZATION_FILES.some((file) => existsSync(join(path, file)))) {
    return kustomize(path).catch((error: unknown) => {
      throw new UsageError(`cannot build ${path}: ${messageOf(error).trim()}`);
    });
  }
  const { manifests, broken } = await findManifests([path], []);
  if (broken[0]) throw new UsageError(`${broken[0].file}:${broken[0].line}: ${broken[0].message}`);
  return manifests.map(({ object }) => object);
}
