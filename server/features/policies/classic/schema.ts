// The fields of ClusterPolicy, Policy and their PolicyException. Every version of a kind is read as the widest one.
// A field that is `unknown` here has a grammar of its own, and is checked where it is compiled.
import { z } from "zod";
import { OPERATIONS } from "../../../kube/admission-review.ts";
import { isFields } from "../../../support/json.ts";
import { isBlank } from "../background.ts";
import * as cel from "../cel/schemas.ts";
import { distinct, failurePolicy, filled, some, upTo } from "../cel/schemas.ts";
import { MOST_ITEMS } from "../limits.ts";

/** The API server drops a field that is null, as `key:` is in YAML. */
const withoutNulls = (value: unknown) =>
  isFields(value) ? Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null)) : value;

export const fields = <T extends z.ZodRawShape>(shape: T) => z.preprocess(withoutNulls, z.strictObject(shape));

function withoutAnyNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutAnyNulls);
  const kept = isFields(value) && Object.entries(withoutNulls(value) as object);
  return kept ? Object.fromEntries(kept.map(([key, field]) => [key, withoutAnyNulls(field)])) : value;
}

/** For a part in which no null means anything. */
const plain = <T extends z.ZodType>(schema: T) => z.preprocess(withoutAnyNulls, schema);

const selector = plain(cel.selector).optional();
const matchConditions = plain(cel.matchConditions).default([]);
const text = z.string().optional();
const texts = z.array(z.string()).optional();
const flag = z.boolean().optional();
const json = z.unknown().optional();
const labels = z.record(z.string(), z.string()).optional();
const list = <T extends z.ZodType>(item: T) => upTo(MOST_ITEMS, item).optional();

const isFilled = (value: unknown) => Object.keys(value ?? {}).length > 0;

const unlessBlank = <T extends z.ZodType>(schema: T) =>
  z.preprocess((value) => (isBlank(value) ? undefined : value), schema.optional()).optional();

const oneOf = (names: string[]) =>
  [
    (value: object) => names.filter((name) => name in value).length < 2,
    `It has more than one of ${names.join(", ")}. Keep one.`,
  ] as const;

const resources = fields({
  kinds: list(filled),
  name: text,
  names: texts,
  namespaces: texts,
  annotations: labels,
  selector,
  namespaceSelector: selector,
  operations: z.array(z.enum(OPERATIONS)).optional(),
});

const subject = fields({
  kind: z.enum(["User", "Group", "ServiceAccount"]),
  name: filled,
  namespace: text,
  apiGroup: text,
});

const filterFields = { resources: resources.optional(), subjects: list(subject), roles: texts, clusterRoles: texts };
const filter = fields(filterFields);

export const match = fields({ ...filterFields, any: list(filter), all: list(filter) }).refine(
  ({ any, all, resources: single }) => [any, all, single].filter(isFilled).length < 2,
  "It has more than one of any, all and resources. Keep one.",
);

export const apiCallFields = {
  urlPath: text,
  service: fields({
    url: filled,
    caBundle: text,
    headers: list(fields({ key: filled, value: z.string() })),
  }).optional(),
  method: z.enum(["GET", "POST"]).optional(),
  data: list(fields({ key: filled, value: json })),
};

export const withOneTarget = <T extends z.ZodType<{ urlPath?: string; service?: unknown }>>(call: T) =>
  call.refine(({ urlPath, service }) => Boolean(urlPath) !== Boolean(service), "Give either a urlPath or a service.");

const apiCall = withOneTarget(fields({ ...apiCallFields, jmesPath: text, default: json }));

const contextEntry = fields({
  name: filled,
  configMap: fields({ name: filled, namespace: text }).optional(),
  apiCall: apiCall.optional(),
  variable: fields({ value: json, jmesPath: text, default: json }).optional(),
  globalReference: fields({ name: filled, jmesPath: text }).optional(),
  imageRegistry: json,
}).refine(
  (entry) => Object.keys(entry).length === 2,
  "Give one of configMap, apiCall, variable, globalReference and imageRegistry.",
);

export const context = list(contextEntry);

/** What every `foreach` has, whether it validates, mutates or generates. */
export const loopFields = { list: filled, context, preconditions: json };

const checkFields = { pattern: json, anyPattern: json, deny: fields({ conditions: json }).optional() };

const CHECKS = [...Object.keys(checkFields), "foreach"];

export interface ValidateLoop extends Loop {
  pattern?: unknown;
  anyPattern?: unknown;
  deny?: { conditions?: unknown };
  foreach?: ValidateLoop[];
}

const validateLoop: z.ZodType<ValidateLoop> = fields({
  ...loopFields,
  ...checkFields,
  elementScope: flag,
  foreach: z.lazy(() => list(validateLoop)).optional(),
}).refine(...oneOf(CHECKS));

const patchFields = { patchStrategicMerge: json, patchesJson6902: text };

export interface MutateLoop extends Loop {
  patchStrategicMerge?: unknown;
  patchesJson6902?: string;
  foreach?: MutateLoop[];
}

const mutateLoop: z.ZodType<MutateLoop> = fields({
  ...loopFields,
  ...patchFields,
  order: z.enum(["Ascending", "Descending"]).optional(),
  foreach: z.lazy(() => list(mutateLoop)).optional(),
});

const podSecurityExclusion = fields({ controlName: filled, images: texts, restrictedField: text, values: texts });

const podSecurity = fields({
  level: z.enum(["privileged", "baseline", "restricted"]),
  version: z
    .string()
    .regex(/^(latest|v1\.\d+)$/, "Write latest, or a version such as v1.30.")
    .optional(),
  exclude: list(podSecurityExclusion),
});

const celValidation = fields({
  expressions: upTo(MOST_ITEMS, cel.validation).default([]),
  variables: upTo(MOST_ITEMS, cel.named).default([]),
  auditAnnotations: cel.auditAnnotations,
  paramKind: cel.paramKind,
  paramRef: cel.paramRef.optional(),
  generate: flag,
});

export const failureAction = z.enum(["Audit", "Enforce", "audit", "enforce"]).optional();
const overrides = list(fields({ action: failureAction, namespaces: texts, namespaceSelector: selector }));

const validate = fields({
  ...checkFields,
  message: text,
  failureAction,
  failureActionOverrides: overrides,
  allowExistingViolations: flag,
  foreach: list(validateLoop),
  assert: json,
  cel: plain(celValidation).optional(),
  podSecurity: podSecurity.optional(),
  manifests: json,
}).refine(...oneOf([...CHECKS, "cel", "podSecurity", "manifests"]));

const mutate = fields({ ...patchFields, foreach: list(mutateLoop), targets: json, mutateExistingOnPolicyUpdate: flag });

const imageExtractor = fields({ path: filled, name: text, key: text, value: text, jmesPath: text });

const ruleName = filled
  .max(63, "It is longer than 63 characters. Shorten it.")
  .regex(/^[^\p{C}\p{Zl}\p{Zp}]*$/u, "It has a control character. Take that out.");

const rule = fields({
  name: ruleName,
  match,
  exclude: match.optional(),
  context,
  preconditions: json,
  celPreconditions: matchConditions,
  imageExtractors: z.record(z.string(), z.array(imageExtractor)).optional(),
  reportProperties: labels,
  skipBackgroundRequests: flag,
  validate: validate.optional(),
  mutate: unlessBlank(mutate),
  verifyImages: json,
  generate: unlessBlank(z.unknown()),
}).refine(({ celPreconditions, validate: written }) => celPreconditions.length === 0 || written?.cel, {
  path: ["celPreconditions"],
  error: "Only a rule with validate.cel can have them. Use preconditions.",
});

const timeoutSeconds = z.int().min(1).max(30).optional();

export const policySpec = fields({
  rules: upTo(MOST_ITEMS, rule).min(1, "It is empty. Add a rule.").superRefine(distinct("name")),
  applyRules: z.enum(["All", "One"]).optional(),
  admission: flag,
  background: flag,
  emitWarning: flag,
  failurePolicy,
  validationFailureAction: failureAction,
  validationFailureActionOverrides: overrides,
  webhookConfiguration: fields({ failurePolicy, matchConditions, timeoutSeconds }).optional(),
  webhookTimeoutSeconds: timeoutSeconds,
  generateExisting: flag,
  generateExistingOnPolicyUpdate: flag,
  mutateExistingOnPolicyUpdate: flag,
  schemaValidation: flag,
  useServerSideApply: flag,
});

const orAbsent = <T extends z.ZodType>(schema: T) => schema.optional().catch(undefined);

export const specOutline = z
  .object({
    admission: orAbsent(flag),
    background: orAbsent(flag),
    failurePolicy: orAbsent(failurePolicy),
    validationFailureAction: orAbsent(failureAction),
    validationFailureActionOverrides: orAbsent(overrides),
    webhookConfiguration: orAbsent(z.object({ failurePolicy, matchConditions: z.tuple([]).catch([]) })),
  })
  .catch({});

export const ruleOutline = z.object({
  name: orAbsent(ruleName),
  match,
  exclude: orAbsent(match),
  validate: orAbsent(z.object({ failureAction: orAbsent(failureAction), failureActionOverrides: orAbsent(overrides) })),
  mutate: orAbsent(z.object({ targets: json })),
  generate: json,
});

export const exceptionSpec = fields({
  exceptions: some(fields({ policyName: filled, ruleNames: some(filled) })),
  match,
  conditions: json,
  podSecurity: list(podSecurityExclusion),
  background: flag,
});

export interface Loop {
  list: string;
  context?: ContextEntry[];
  preconditions?: unknown;
  elementScope?: boolean;
  order?: "Ascending" | "Descending";
}

export type PolicySpec = z.infer<typeof policySpec>;
export type Rule = z.infer<typeof rule>;
export type Match = z.infer<typeof match>;
export type Filter = z.infer<typeof filter>;
export type Resources = z.infer<typeof resources>;
export type Subject = z.infer<typeof subject>;
export type ContextEntry = z.infer<typeof contextEntry>;
export type ApiCall = z.infer<typeof apiCall>;
export type Validate = z.infer<typeof validate>;
export type Mutate = z.infer<typeof mutate>;
export type CelValidation = z.infer<typeof celValidation>;
export type PodSecurity = z.infer<typeof podSecurity>;
export type PodSecurityExclusion = z.infer<typeof podSecurityExclusion>;
export type FailureAction = NonNullable<z.infer<typeof failureAction>>;
export type Override = NonNullable<z.infer<typeof overrides>>[number];
export type ImageExtractor = z.infer<typeof imageExtractor>;
export type ExceptionSpec = z.infer<typeof exceptionSpec>;
