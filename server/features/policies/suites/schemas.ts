// The files of Kyverno's CLI. Its reader takes a field's name in any case.
import { z } from "zod";
import { isFields } from "../../../support/json.ts";

function inAnyCase<T extends z.ZodObject>(schema: T) {
  const names = new Map(Object.keys(schema.shape).map((name) => [name.toLowerCase(), name]));
  const rename = (fields: object) =>
    Object.entries(fields).flatMap(([key, value]) =>
      value === null ? [] : [[names.get(key.toLowerCase()) ?? key, value]],
    );
  return z.preprocess((value) => (isFields(value) ? Object.fromEntries(rename(value)) : value), schema);
}

const strict = <Shape extends z.ZodRawShape>(shape: Shape) => inAnyCase(z.strictObject(shape));

/** For what also has fields that only other kinds of policy read. */
const open = <Shape extends z.ZodRawShape>(shape: Shape) => inAnyCase(z.object(shape));

const text = z.string().optional();
const listOf = <T extends z.ZodType>(item: T) => z.array(item).default([]);
const texts = listOf(z.string());
const anyFields = z.record(z.string(), z.unknown());

/** Each says which kind of policy a result is about. */
export const KIND_FLAGS = [
  "isValidatingPolicy",
  "isMutatingPolicy",
  "isValidatingAdmissionPolicy",
  "isMutatingAdmissionPolicy",
  "isGeneratingPolicy",
  "isDeletingPolicy",
  "isImageValidatingPolicy",
] as const;

const flag = z.boolean().optional();
const flags = Object.fromEntries(KIND_FLAGS.map((name) => [name, flag])) as Record<
  (typeof KIND_FLAGS)[number],
  typeof flag
>;

const expectation = strict({
  policy: z.string(),
  rule: text,
  kind: text,
  resources: listOf(z.coerce.string()),
  resourceSpecs: listOf(
    strict({ group: text, version: text, kind: text, namespace: text, name: text, subresource: text }),
  ),
  result: z.enum(["pass", "fail", "warn", "error", "skip"]),
  patchedResources: text,
  generatedResource: text,
  cloneSourceResource: text,
  ...flags,
});

const check = strict({
  match: strict({
    resource: anyFields.optional(),
    policy: anyFields.optional(),
    rule: anyFields.optional(),
  }).optional(),
  assert: anyFields.optional(),
  error: anyFields.optional(),
});

const apiResource = open({ name: z.string(), kind: z.string(), group: text, version: text });

const ruleValues = open({
  name: z.string(),
  values: anyFields.optional(),
  foreachValues: z.record(z.string(), z.array(z.unknown())).optional(),
});

export const valuesSchema = open({
  globalValues: anyFields.optional(),
  policies: listOf(
    open({
      name: z.string(),
      rules: listOf(ruleValues),
      resources: listOf(open({ name: z.coerce.string(), values: anyFields.optional() })),
    }),
  ),
  namespaceSelector: listOf(open({ name: z.string(), labels: z.record(z.string(), z.coerce.string()).optional() })),
  namespaces: listOf(anyFields),
  subresources: listOf(open({ subresource: apiResource, parentResource: apiResource })),
});

export const testSchema = strict({
  apiVersion: text,
  kind: text,
  metadata: open({ name: text }).optional(),
  name: text,
  policies: z.array(z.string()).min(1),
  resources: texts,
  targetResources: texts,
  paramResources: texts,
  clusterResources: texts,
  exceptions: texts,
  jsonPayload: text,
  context: text,
  userinfo: text,
  variables: text,
  values: valuesSchema.optional(),
  results: listOf(expectation),
  checks: listOf(check),
});

export const userInfoSchema = open({
  roles: z.array(z.string()).optional(),
  clusterRoles: z.array(z.string()).optional(),
  userInfo: open({
    username: text,
    uid: text,
    groups: z.array(z.string()).optional(),
    extra: z.record(z.string(), z.array(z.string())).optional(),
  }).optional(),
});

/** Of a Context, and of a ClusterResource. */
export const contextSchema = open({
  spec: open({ resources: listOf(anyFields), images: listOf(z.looseObject({ image: z.string() })), crds: texts }),
});

export type Test = z.infer<typeof testSchema>;
export type Expectation = z.infer<typeof expectation>;
export type Check = z.infer<typeof check>;
export type UserInfo = z.infer<typeof userInfoSchema>;
export type Values = z.infer<typeof valuesSchema>;
