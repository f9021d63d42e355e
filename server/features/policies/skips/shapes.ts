// The types of the fields that policies read most. The API server has decoded these, so a skip need not test their types.
import { isWildcard } from "../../../entries/wildcard.ts";
import type { Match } from "../../../rules/rule.ts";
import { TEMPLATE_PATHS } from "../../../rules/workloads.ts";
import { fieldOf } from "../../../support/json.ts";

type ScalarType = "string" | "int" | "bool" | "quantity" | "duration";
export type Type = ScalarType | "list" | "map";

/** What a value is, if it is there: a scalar, a list of such items, or a map with such fields. `*` is every other field. */
export type Shape = ScalarType | readonly [Shape?] | { readonly [field: string]: Shape };

const isList = (shape: Shape): shape is readonly [Shape?] => Array.isArray(shape);

export const typeOfShape = (shape: Shape): Type => (typeof shape === "string" ? shape : isList(shape) ? "list" : "map");

export const itemShape = (shape: Shape | undefined) => (shape && isList(shape) ? shape[0] : undefined);

export function fieldShape(shape: Shape | undefined, name = "*"): Shape | undefined {
  if (typeof shape !== "object" || isList(shape)) return undefined;
  return fieldOf(shape, name) ?? shape["*"];
}

const each = (shape: Shape, names: string) => Object.fromEntries(names.split(" ").map((name) => [name, shape]));
const strings = (names: string) => each("string", names);
const TEXTS = { "*": "string" } as const;

const METADATA: Shape = {
  ...strings("name generateName namespace"),
  ...each(TEXTS, "labels annotations"),
  finalizers: ["string"],
  ownerReferences: [strings("apiVersion kind name")],
};

const SECURITY = {
  ...each("int", "runAsUser runAsGroup"),
  ...each(strings("type localhostProfile"), "seccompProfile appArmorProfile"),
  runAsNonRoot: "bool",
  seLinuxOptions: strings("type user role level"),
  windowsOptions: { hostProcess: "bool" },
} as const;

const CONTAINER: Shape = {
  ...strings("name image imagePullPolicy"),
  ...each(["string"], "command args"),
  ...each({}, "livenessProbe readinessProbe startupProbe lifecycle"),
  env: [{ ...strings("name value"), valueFrom: {} }],
  envFrom: [{}],
  ports: [each("int", "containerPort hostPort")],
  resources: each(TEXTS, "limits requests"),
  volumeMounts: [{ ...strings("name mountPath"), readOnly: "bool" }],
  securityContext: {
    ...SECURITY,
    ...each("bool", "privileged allowPrivilegeEscalation readOnlyRootFilesystem"),
    capabilities: each(["string"], "add drop"),
    procMount: "string",
  },
};

export const POD: Shape = {
  metadata: METADATA,
  spec: {
    ...each([CONTAINER], "containers initContainers ephemeralContainers"),
    ...each("bool", "hostNetwork hostPID hostIPC hostUsers automountServiceAccountToken"),
    ...strings("serviceAccountName priorityClassName nodeName"),
    nodeSelector: TEXTS,
    os: strings("name"),
    securityContext: { ...SECURITY, fsGroup: "int", supplementalGroups: ["int"], sysctls: [strings("name value")] },
    tolerations: [strings("key operator value effect")],
    volumes: [{ name: "string", hostPath: strings("path"), emptyDir: {} }],
  },
};

const KIND = strings("group version kind");

/** `resource` is left out, since its version can differ between what a condition sees and what a replica is sent. */
export const REQUEST: Shape = {
  ...strings("name namespace subResource requestSubResource"),
  ...each(KIND, "kind requestKind"),
  requestResource: strings("group version resource"),
  userInfo: { ...strings("username uid"), groups: ["string"], extra: { "*": ["string"] } },
  dryRun: "bool",
};

const POD_GROUPS = ["", "apps", "batch"];

/** Where the objects of a match keep their Pod. Empty for a Pod itself, and undefined if they have none. */
export function podPathOf(match: Match): readonly string[] | undefined {
  const { resource, subresource = "ephemeralcontainers" } = match;
  const isBuiltIn = !isWildcard(match) && POD_GROUPS.includes(resource.group) && subresource === "ephemeralcontainers";
  return isBuiltIn ? Object.entries(TEMPLATE_PATHS).find(([kind]) => kind === resource.kind)?.[1] : undefined;
}

/** Before an object is validated, a list that it must have can be null. So a mutator is sure only of the metadata. */
export function shapeOf(match: Match, isValidated: boolean): Shape {
  const path = isValidated ? podPathOf(match) : undefined;
  const body = path?.reduceRight((inner: Shape, field) => ({ [field]: inner }), POD);
  return { ...(body as object), metadata: METADATA };
}
