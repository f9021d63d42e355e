// A custom resource's Pod template may be of any shape, and has no defaults. Rules are written for one that has both.
import { z } from "zod";
import { withoutEmptyValues } from "../kube/defaults/empty-values.ts";
import { defaultTemplate } from "../kube/defaults/pod-defaults.ts";
import type { Violation } from "../rules/rule.ts";
import { fieldsOf, valueAt, type Fields } from "../support/json.ts";

const optional = <T extends z.ZodRawShape>(shape: T) => z.object(shape).partial();

const [text, flag, whole] = [z.string(), z.boolean(), z.int()];
const [texts, map, labels] = [z.array(text), z.object({}), z.record(text, text)];
const quantities = z.record(text, z.union([text, z.number()]));
const resources = optional({ limits: quantities, requests: quantities });
const profile = optional({ type: text });

const securityContext = optional({
  privileged: flag,
  allowPrivilegeEscalation: flag,
  readOnlyRootFilesystem: flag,
  runAsNonRoot: flag,
  runAsUser: whole,
  runAsGroup: whole,
  procMount: text,
  capabilities: optional({ add: texts, drop: texts }),
  seccompProfile: profile,
  appArmorProfile: profile,
  seLinuxOptions: profile,
  windowsOptions: map,
  sysctls: z.array(z.object({ name: text })),
});

const containers = z.array(
  optional({
    name: text,
    image: text,
    command: texts,
    args: texts,
    env: z.array(map),
    envFrom: z.array(map),
    ports: z.array(optional({ containerPort: whole, hostPort: whole })),
    volumeMounts: z.array(map),
    livenessProbe: map,
    readinessProbe: map,
    startupProbe: map,
    lifecycle: map,
    resources,
    securityContext,
  }),
);

/** The fields that rules read most. A rule that trips over another fails, as it would on any error. */
const templateSchema = optional({
  metadata: optional({ labels, annotations: labels }),
  spec: optional({
    containers,
    initContainers: containers,
    ephemeralContainers: containers,
    volumes: z.array(optional({ name: text, image: optional({ reference: text }) })),
    hostNetwork: flag,
    hostPID: flag,
    hostIPC: flag,
    resources,
    securityContext,
  }),
});

/** With neither, the workload has no Pod to judge, as when a Rollout refers to a Deployment's. */
export interface CustomTemplate {
  /** As the API server would store it in a Deployment. */
  template?: Fields;
  /** Its field is a path from the template. */
  malformed?: Violation;
}

const NOT_A_POD = { code: "malformed", remedy: "Write it as in a Pod." };

export function customTemplateOf(workload: unknown, path: readonly string[]): CustomTemplate {
  let template: Fields;
  try {
    template = withoutEmptyValues(fieldsOf(valueAt(workload, path)));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return { malformed: { ...NOT_A_POD, field: "spec", message: "It is nested far too deep." } };
  }
  if (fieldsOf(template["spec"])["containers"] === undefined) return {};
  const [issue] = templateSchema.safeParse(template).error?.issues ?? [];
  if (issue) return { malformed: { ...NOT_A_POD, field: z.core.toDotPath(issue.path), message: `${issue.message}.` } };
  defaultTemplate(template);
  return { template };
}
