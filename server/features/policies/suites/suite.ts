// Reads all the files that one test names.
import { basename } from "node:path";
import { z } from "zod";
import { isKind, resource, resourceName, titleOf, type RawObject, type Resource } from "../../../kube/object.ts";
import type { ReadOptions } from "../../../manifests/parse.ts";
import { stateOf } from "../../../rules/state.ts";
import { fieldsOf } from "../../../support/json.ts";
import { MUTATING_BINDINGS, VALIDATING_BINDINGS } from "../kinds.ts";
import { compileFiles, objectsOf, sortOut, type PolicyFiles } from "../offline/files.ts";
import { servedAmong } from "../offline/served.ts";
import { namespaceWith, worldAmong } from "../offline/world.ts";
import type { Policy } from "../policy.ts";
import type { World } from "../world.ts";
import { beside, readBeside, readDocuments, type Document } from "./documents.ts";
import { inNamespace } from "./objects.ts";
import { contextSchema, userInfoSchema, valuesSchema, type Test, type UserInfo, type Values } from "./schemas.ts";

export interface Suite {
  policies: { policy: Policy; object: RawObject }[];
  resources: RawObject[];
  /** The objects that exist already, for rules that change those. */
  targets: RawObject[];
  params: RawObject[];
  payload?: { name: string; value: unknown };
  served: Resource[];
  values: Values;
  userInfo?: UserInfo;
  /** Whether it has objects that stand for a cluster. A classic policy looks nothing up otherwise. */
  hasCluster: boolean;
  world: World;
}

export async function loadSuite({ file, value: test }: Document<Test>, images?: World["images"]): Promise<Suite> {
  const manifestsIn = (paths: string[], options?: ReadOptions) => readBeside(file, paths, options);
  const settingsIn = async <T>(path: string | undefined, schema: z.ZodType<T>) =>
    path ? (await readDocuments(beside(file, path), schema))[0].value : undefined;

  const files = sortOut(await manifestsIn([...test.policies, ...test.exceptions]));
  const resources = objectsOf(await manifestsIn(test.resources, { keepsNulls: () => true }));
  const values = test.values ?? (await settingsIn(test.variables, valuesSchema)) ?? valuesSchema.parse({});
  const context = (await settingsIn(test.context, contextSchema))?.spec;
  const targets = objectsOf(await manifestsIn(test.targetResources));
  const params = objectsOf(await manifestsIn(test.paramResources));
  const sources = [...new Set(test.results.flatMap(({ cloneSourceResource }) => cloneSourceResource || []))];
  const hasCluster = test.clusterResources.length > 0;
  const stored: RawObject[] = [
    ...(hasCluster ? resources : []),
    ...objectsOf([...files.others, ...(await manifestsIn(sources))]),
    ...params,
    ...targets,
    ...(await clusterResourcesIn(test.clusterResources.map((path) => beside(file, path)))),
    ...(context?.resources ?? []),
    ...values.namespaceSelector.map(({ name, labels }) => namespaceWith(name, labels)),
    ...values.namespaces.map((namespace) => ({ ...namespace, apiVersion: "v1", kind: "Namespace" })),
  ];

  const parents = values.subresources.map(({ parentResource: { group, version = "v1", kind, name } }) =>
    resource(group ? `${group}/${version}` : version, kind, { plural: name }),
  );
  const known = servedAmong([]).map(resourceName);
  const served = servedAmong(
    [...stored, ...resources],
    parents.filter((parent) => !known.includes(resourceName(parent))),
  );
  const placed = (object: RawObject) => inNamespace(object, served);
  const hasParams = params.length > 0 || stored.some(({ kind }) => kind !== "Namespace");
  const policies = compileFiles(files, {
    served,
    bindings: withOwnBindings(files).map((binding) => (hasParams ? binding : withoutParams(binding))),
    matchesAnyKind: true,
    hasPayload: Boolean(test.jsonPayload),
  });
  const imageData = (reference: string) => {
    const found = context?.images.find(({ image }) => image === reference);
    if (!found && !images) throw new Error(`the test's context has no image ${reference}. Add it, or --registry`);
    return found;
  };
  return {
    policies: policies.map((policy, index) => ({ policy, object: files.policies[index]?.object ?? {} })),
    resources: withoutRepeats(resources.map(placed)),
    targets: targets.map(placed),
    params,
    payload: test.jsonPayload
      ? { name: basename(test.jsonPayload), value: await settingsIn(test.jsonPayload, z.unknown()) }
      : undefined,
    served,
    values,
    userInfo: await settingsIn(test.userinfo, userInfoSchema),
    hasCluster,
    world: { ...worldAmong([stateOf(stored.map(placed))], served), imageData, images },
  };
}

/** Kyverno runs only the first of the objects that have one type and name. */
function withoutRepeats(objects: readonly RawObject[]): RawObject[] {
  const seen = new Set<string>();
  return objects.filter((object) => {
    const key = `${object.apiVersion} ${titleOf(object)}`;
    return !object.metadata?.name || (!seen.has(key) && seen.add(key));
  });
}

async function clusterResourcesIn(files: readonly string[]): Promise<RawObject[]> {
  const objects: RawObject[] = [];
  for (const file of files) {
    for (const { value } of await readDocuments(file, contextSchema)) {
      const crds = await readBeside(file, value.spec.crds);
      objects.push(...value.spec.resources, ...objectsOf(crds));
    }
  }
  return objects;
}

/** In a suite with nothing that could be a parameter, Kyverno's CLI runs the policy with `params` null. */
const withoutParams = (binding: RawObject) => ({
  ...binding,
  spec: { ...fieldsOf(binding["spec"]), paramRef: undefined },
});

/** A test runs one of Kubernetes' own policies even if nothing binds it. */
function withOwnBindings(files: PolicyFiles): RawObject[] {
  const bindings = objectsOf(files.bindings);
  const missing = objectsOf(files.policies).flatMap(({ apiVersion, kind, metadata }) => {
    const binding = { apiVersion, kind: `${kind}Binding`, spec: { policyName: metadata?.name } };
    const isBound = bindings.some(
      (it) => it.kind === binding.kind && fieldsOf(it["spec"])["policyName"] === metadata?.name,
    );
    return !isBound && [VALIDATING_BINDINGS, MUTATING_BINDINGS].some((own) => isKind(binding, own)) ? [binding] : [];
  });
  return [...bindings, ...missing];
}
