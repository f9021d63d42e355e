// The fields of the CEL policies. Every version of a kind has the same ones.
import { z } from "zod";
import { OPERATIONS } from "../../../kube/admission-review.ts";
import { fieldsOf, isFields } from "../../../support/json.ts";
import { MOST_ITEMS, MOST_RESOURCES } from "../limits.ts";

const { strictObject: fields } = z;
export const text = z.string();
export const texts = z.array(text);
export const filled = text.regex(/\S/, "It is empty. Fill it in.");
export const toggle = fields({ enabled: z.boolean().optional() }).optional();

export const some = <T extends z.ZodType>(item: T) => z.array(item).min(1, "It is empty. Add an item.");
export const upTo = <T extends z.ZodType>(most: number, item: T) =>
  z.array(item).max(most, `It has more than ${most} items. Split the policy.`);

/** A field that Kyverno has, for something that Gatehouse does not do. */
export const lacking = (what: string) => `Gatehouse does not ${what}. Remove this field.`;

export function distinct<T>(key: keyof T & string) {
  return (items: T[], context: z.RefinementCtx) => {
    const seen = new Set();
    for (const [index, item] of items.entries()) {
      if (seen.has(item[key])) {
        context.addIssue({ code: "custom", path: [index, key], message: "An earlier item has this too. Rename one." });
      }
      seen.add(item[key]);
    }
  };
}

const requirement = fields({
  key: filled,
  operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
  values: texts.optional(),
}).refine(({ operator, values = [] }) => operator.endsWith("In") === values.length > 0, {
  path: ["values"],
  error: "In and NotIn need values, and the other operators take none.",
});

export const selector = fields({
  matchLabels: z.record(text, text).optional(),
  matchExpressions: z.array(requirement).optional(),
}).optional();

const resourceRule = fields({
  apiGroups: some(text),
  apiVersions: some(filled),
  operations: some(z.enum([...OPERATIONS, "*"])),
  resources: some(text.regex(/^(\*|[a-z\d][-a-z\d.]*)(\/(\*|[-a-zA-Z\d]+))?$/, "Write a plural in lower case, or *.")),
  resourceNames: texts.optional(),
  scope: z.enum(["Cluster", "Namespaced", "*"]).optional(),
});

const resourceRules = upTo(MOST_ITEMS, resourceRule).refine(
  (rules) =>
    rules.reduce((sum, { apiGroups, resources }) => sum + apiGroups.length * resources.length, 0) <= MOST_RESOURCES,
  `It names more than ${MOST_RESOURCES} resources. Split the policy, or use a wildcard.`,
);

export const matchResources = fields({
  resourceRules: resourceRules.optional(),
  excludeResourceRules: resourceRules.optional(),
  matchPolicy: z.enum(["Exact", "Equivalent"]).optional(),
  namespaceSelector: selector,
  objectSelector: selector,
});

export const named = fields({ name: filled, expression: filled });
export const matchConditions = upTo(64, named).superRefine(distinct("name")).default([]);
const actions = z.array(z.enum(["Deny", "Audit", "Warn"]));
export const failurePolicy = z.enum(["Fail", "Ignore"]).optional();

const common = {
  matchConstraints: matchResources.optional(),
  matchConditions,
  variables: upTo(MOST_ITEMS, named).default([]),
  failurePolicy,
};

export const validation = fields({
  expression: filled,
  message: text.optional(),
  messageExpression: text.optional(),
  reason: text.optional(),
});
const annotation = fields({ key: filled, valueExpression: filled });
export const auditAnnotations = upTo(MOST_ITEMS, annotation).superRefine(distinct("key")).default([]);
const validating = { validations: upTo(MOST_ITEMS, validation).default([]), auditAnnotations };

const patch = fields({ expression: filled });
const mutation = z.discriminatedUnion(
  "patchType",
  [
    fields({ patchType: z.literal("JSONPatch"), jsonPatch: patch }),
    fields({ patchType: z.literal("ApplyConfiguration"), applyConfiguration: patch }),
  ],
  "Write JSONPatch or ApplyConfiguration.",
);
const mutating = {
  mutations: upTo(MOST_ITEMS, mutation).min(1, "It is empty. Add a mutation."),
  reinvocationPolicy: z.enum(["Never", "IfNeeded"]).optional(),
};

const podControllers = fields({ controllers: texts.optional() }).optional();
const evaluation = { admission: toggle, background: toggle, mode: z.enum(["Kubernetes", "JSON", ""]).optional() };
export const webhookConfiguration = fields({ timeoutSeconds: z.int().min(1).max(30).optional() }).optional();

export const validatingPolicy = fields({
  ...common,
  ...validating,
  validationActions: actions.optional(),
  autogen: fields({ podControllers, validatingAdmissionPolicy: toggle }).optional(),
  evaluation: fields(evaluation).optional(),
  webhookConfiguration,
});

/** Operations mean nothing for stored objects, so a rule that selects those may leave them out. */
export function withAnyOperation(constraints: unknown): unknown {
  const completed = ["resourceRules", "excludeResourceRules"].flatMap((name) => {
    const rules = fieldsOf(constraints)[name];
    return Array.isArray(rules) ? [[name, rules.map((rule) => ({ ...fieldsOf(rule), operations: ["*"] }))]] : [];
  });
  return isFields(constraints) ? { ...constraints, ...Object.fromEntries(completed) } : constraints;
}

export const mutatingPolicy = fields({
  ...common,
  ...mutating,
  auditAnnotations,
  autogen: fields({ podControllers, mutatingAdmissionPolicy: toggle }).optional(),
  evaluation: fields({
    ...evaluation,
    mutateExisting: toggle,
    skipBackgroundRequests: z.boolean().optional(),
    useServerSideApply: z.boolean().optional(),
  }).optional(),
  targetMatchConstraints: z
    .preprocess(withAnyOperation, matchResources.extend({ expression: text.optional() }))
    .optional(),
  targetMatchConditions: matchConditions,
  webhookConfiguration,
});

export const policyException = fields({
  policyRefs: some(fields({ kind: filled, name: filled })),
  matchConditions,
  images: texts.default([]),
  allowedValues: texts.default([]),
  reportResult: z.enum(["skip", "pass"]).optional(),
  expiresAt: z.iso.datetime({ offset: true, error: "Write a time such as 2030-01-31T00:00:00Z." }).optional(),
  evaluationMode: evaluation.mode,
  properties: z.record(text, text).optional(),
});

export const paramKind = fields({ apiVersion: filled, kind: filled }).optional();

export const validatingAdmissionPolicy = fields({ ...common, ...validating, paramKind });
export const mutatingAdmissionPolicy = fields({ ...common, ...mutating, paramKind });

export const paramRef = fields({
  name: text.optional(),
  namespace: text.optional(),
  selector,
  parameterNotFoundAction: z.enum(["Allow", "Deny"]).optional(),
}).refine((ref) => Boolean(ref.name) !== Boolean(ref.selector), "Give either a name or a selector.");

export const binding = fields({
  policyName: filled,
  paramRef: paramRef.optional(),
  matchResources: matchResources.optional(),
  validationActions: actions.optional(),
});

/** What a policy with errors still says of the writes that it is for, and of whether they may pass. */
export const outline = z
  .object({
    matchConstraints: matchResources.optional().catch(undefined),
    failurePolicy: failurePolicy.catch(undefined),
    validationActions: actions.optional().catch(undefined),
    autogen: z.object({ podControllers }).optional().catch(undefined),
    evaluation: z.object(evaluation).optional().catch(undefined),
  })
  .catch({});

export type MutatingPolicySpec = z.infer<typeof mutatingPolicy>;
export type Outline = z.infer<typeof outline>;
export type MatchResources = z.infer<typeof matchResources>;
export type ResourceRule = z.infer<typeof resourceRule>;
export type Named = z.infer<typeof named>;
export type Validation = z.infer<typeof validation>;
export type Annotation = z.infer<typeof annotation>;
export type Mutation = z.infer<typeof mutation>;
export type Binding = z.infer<typeof binding>;
