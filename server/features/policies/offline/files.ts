// Policies from files, with their exceptions, bindings and parameters.
import { isKind, keyOf, splitApiVersion, type RawObject } from "../../../kube/object.ts";
import { findManifests } from "../../../manifests/find.ts";
import type { Manifest, ReadOptions } from "../../../manifests/parse.ts";
import { UsageError } from "../../../support/errors.ts";
import { printable } from "../../../support/text.ts";
import { bindingErrors } from "../cel/kubernetes.ts";
import { checkException, compilePolicy } from "../compile.ts";
import { describeError, type FieldError } from "../field-errors.ts";
import { CLUSTER_POLICIES, GLOBAL_ENTRIES, isPolicy, MUTATING_BINDINGS, VALIDATING_BINDINGS } from "../kinds.ts";
import type { CompileOptions, Policy } from "../policy.ts";

export interface PolicyFiles {
  policies: Manifest[];
  exceptions: Manifest[];
  bindings: Manifest[];
  /** Such as parameters, Namespaces and CRDs. */
  others: Manifest[];
}

export const objectsOf = (manifests: readonly Manifest[]) => manifests.map(({ object }) => object);

/** In a classic policy a null can mean something, as in the pattern `X(hostPath): null`. */
export const AS_STORED: ReadOptions = {
  keepsNulls: ({ apiVersion }) => String(apiVersion).startsWith(`${CLUSTER_POLICIES.group}/`),
};

/** It rejects with a UsageError if a document cannot be read. */
export async function readManifests(paths: readonly string[], options = AS_STORED): Promise<Manifest[]> {
  const { manifests, broken } = await findManifests(paths, [], options);
  refuseIfAny(broken.map(({ file, line, message }) => `${file}:${line}: ${message}`));
  return manifests;
}

export function sortOut(manifests: readonly Manifest[]): PolicyFiles {
  const files: PolicyFiles = { policies: [], exceptions: [], bindings: [], others: [] };
  for (const manifest of manifests) files[roleOf(manifest.object)].push(manifest);
  return files;
}

function roleOf(object: RawObject): keyof PolicyFiles {
  if (isPolicy(object)) return "policies";
  if (isKind(object, VALIDATING_BINDINGS) || isKind(object, MUTATING_BINDINGS)) return "bindings";
  const isKyvernos = splitApiVersion(object.apiVersion ?? "").group.endsWith("kyverno.io");
  return isKyvernos && object.kind === "PolicyException" ? "exceptions" : "others";
}

/** One for each of `files.policies`. It throws a UsageError with the file, line and field of all that is wrong. */
export function compileFiles(files: PolicyFiles, options: CompileOptions, errorsOf = ({ errors }: Policy) => errors) {
  const globalEntries = objectsOf(files.others).filter((object) => isKind(object, GLOBAL_ENTRIES));
  const all = {
    exceptions: objectsOf(files.exceptions),
    bindings: objectsOf(files.bindings),
    globalEntries,
    ...options,
  };
  const problems = [
    ...files.exceptions.flatMap((manifest) => linesOf(manifest, checkException(manifest.object))),
    ...files.bindings.flatMap((manifest) => linesOf(manifest, bindingErrors(manifest.object))),
  ];
  const seen = new Map<string, Manifest>();
  const policies = files.policies.map((manifest) => {
    const policy = compilePolicy(manifest.object, all);
    problems.push(...linesOf(manifest, errorsOf(policy)));
    const key = `${policy.kind} ${keyOf(policy)}`;
    const twin = seen.get(key);
    if (twin) problems.push(`${placeOf(manifest)}: ${key} is also at ${placeOf(twin)}. Rename or remove one.`);
    seen.set(key, manifest);
    return policy;
  });
  refuseIfAny(problems);
  return policies;
}

export const placeOf = ({ file, lineOf }: Manifest) => `${file}:${lineOf([])}`;

function linesOf({ file, lineOf, object }: Manifest, errors: readonly FieldError[]): string[] {
  const title = `${object.kind} ${object.metadata?.name ?? ""}`;
  return errors.map((error) => `${file}:${lineOf(error.path)}: ${title}: ${describeError(error)}`);
}

function refuseIfAny(problems: readonly string[]): void {
  if (problems.length > 0) throw new UsageError(problems.map(printable).join("\n"));
}
