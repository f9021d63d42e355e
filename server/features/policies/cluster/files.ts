// The policies that the Config's `policies.files` names. Like modules, they change only with a rollout.
import type { Config } from "../../../config/schema.ts";
import type { FeatureFiles } from "../../../feature.ts";
import { kinds } from "../../../kube/kinds.ts";
import { isKind, keyOf, splitApiVersion, type RawObject, type Resource } from "../../../kube/object.ts";
import { findManifests } from "../../../manifests/find.ts";
import { rightTo } from "../../../ruleset/rights.ts";
import { UsageError } from "../../../support/errors.ts";
import { fieldsOf } from "../../../support/json.ts";
import { printable } from "../../../support/text.ts";
import { hasBackgroundRules } from "../background.ts";
import { checkException } from "../compile.ts";
import { describeError, fieldError, type FieldError } from "../field-errors.ts";
import { checkFilters } from "../filters.ts";
import { compileEntry } from "../global-context.ts";
import { GLOBAL_ENTRIES, isKubernetesOwn, isPolicy, POLICY_EXCEPTIONS } from "../kinds.ts";
import { AS_STORED } from "../offline/files.ts";
import type { Reads } from "../world.ts";
import { prepare } from "./prepare.ts";
import { scopeOf } from "./rights.ts";

const BUNDLED_AS = "policies.yaml";

/** No cluster is at hand, so what depends on its kinds is checked when a replica has read them. */
const NO_CLUSTER = { served: [], kinds: Object.values(kinds) as Resource[], find: () => undefined };

/** It rejects with a UsageError that names each fault's file and line. Objects that are not policies are left out. */
export async function readFiles(config: Config): Promise<FeatureFiles | undefined> {
  checkFilters(config);
  const { files } = config.policies;
  if (files.length === 0) return undefined;
  const { manifests, broken } = await findManifests(files, [], AS_STORED);
  const found = manifests.filter(
    ({ object }) => isPolicy(object) || object.kind === POLICY_EXCEPTIONS.kind || isKind(object, GLOBAL_ENTRIES),
  );
  const problems = broken.map(({ file, line, message }) => `${file}:${line}: ${message}`);
  const lookups: Reads["lookups"] = [];
  const names = new Set<string>();
  for (const { object, file, lineOf } of found) {
    const { errors, reads } = check(object, config);
    const name = `${object.kind} ${keyOf(object.metadata)}`;
    if (names.has(name)) errors.push(fieldError(["metadata", "name"], `There is another ${name}.`, "Rename one."));
    names.add(name);
    lookups.push(...(reads?.lookups ?? []));
    problems.push(...errors.map((error) => `${file}:${lineOf(error.path)}: ${describeError(error)}`));
  }
  for (const path of files.filter((one) => !found.some(({ file }) => file.startsWith(one)))) {
    problems.push(`${path}: it holds no policy. Add one, or take it out of policies.files.`);
  }
  if (problems.length > 0) throw new UsageError(problems.map(printable).join("\n"));

  return {
    paths: [...new Set(found.map(({ file }) => file))],
    objects: found.map(({ object }) => object),
    lookups: lookups.flatMap((read) => {
      const { verb, apiVersion, resource } = read;
      if (!apiVersion || !resource) return [];
      const verbs = verb === "create" || resource === "secrets" ? [verb] : ["get", "list", "watch"];
      const kind = { group: splitApiVersion(apiVersion).group, plural: resource };
      const known = NO_CLUSTER.kinds.find(({ group, plural }) => group === kind.group && plural === resource);
      return rightTo(verbs, { ...kind, scope: scopeOf(read, known?.namespaced) });
    }),
    bundledAs: BUNDLED_AS,
    bundledConfig: (written) => ({ ...written, policies: { ...fieldsOf(written["policies"]), files: [BUNDLED_AS] } }),
  };
}

function check(object: RawObject, config: Config): { errors: FieldError[]; reads?: Reads } {
  if (object.kind === POLICY_EXCEPTIONS.kind) return { errors: checkException(object) };
  if (isKind(object, GLOBAL_ENTRIES)) return compileEntry(object, { served: NO_CLUSTER.kinds });
  if (hasBackgroundRules(object)) {
    const cause = "A policy in a file cannot generate, change existing objects or delete.";
    return { errors: [fieldError(["spec"], cause, "Apply it to the cluster.")] };
  }
  if (!isKubernetesOwn(object)) return prepare(object, NO_CLUSTER, config);
  return { errors: [fieldError(["kind"], "The API server enforces this kind.", "Apply it to the cluster.")] };
}
