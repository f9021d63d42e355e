// The custom kinds that make Pods, such as Argo's Rollout.
import { z } from "zod";
import { resource, resourceName, type Resource } from "../kube/object.ts";
import { list } from "./fields.ts";

const BUILT_IN = ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"] as const;

const workloadSchema = z.strictObject({
  apiVersion: z
    .string()
    .regex(/^[a-z0-9][-a-z0-9]*(\.[a-z0-9][-a-z0-9]*)+\/[a-z][a-z0-9]*$/, "expected a CRD's GROUP/VERSION")
    .refine((text) => !text.includes(".k8s.io/"), "expected a custom kind, and not one of Kubernetes' own"),
  kind: z
    .string()
    .regex(/^[A-Z][A-Za-z0-9]*$/, "expected a kind such as Rollout")
    .refine((kind) => kind !== "Pod", "expected a kind that makes Pods"),
  plural: z
    .string()
    .regex(/^[a-z][-a-z0-9]*$/, "expected a plural such as rollouts")
    .optional(),
  template: z
    .string()
    .regex(/^[A-Za-z]\w*(\.[A-Za-z]\w*)*$/, "expected a path such as spec.template, which goes through no list")
    .default("spec.template"),
  like: z.enum(BUILT_IN).default("Deployment"),
});

export type CustomWorkload = z.output<typeof workloadSchema>;

export const resourceOf = ({ apiVersion, kind, plural }: CustomWorkload): Resource =>
  resource(apiVersion, kind, { plural });

export const workloadsSchema = list(workloadSchema).superRefine((workloads, context) => {
  const names = workloads.map((workload) => resourceName(resourceOf(workload)));
  const index = names.findIndex((name, at) => names.indexOf(name) < at);
  const message = `${names[index]} is listed twice. List one version: the API server converts the others to it`;
  if (index >= 0) context.addIssue({ code: "custom", path: [index], message });
});
