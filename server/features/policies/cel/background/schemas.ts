// The fields of GeneratingPolicy and DeletingPolicy.
import { z } from "zod";
import { MOST_ITEMS } from "../../limits.ts";
import { propagationPolicy, schedule } from "../../schedule.ts";
import * as cel from "../schemas.ts";

const { strictObject: fields } = z;
const variables = cel.upTo(MOST_ITEMS, cel.named).default([]);

const generation = fields({
  expression: cel.filled.optional(),
  template: fields({ value: cel.filled, interpolate: z.enum(["none", "cel"]).optional() }).optional(),
}).refine(({ expression, template }) => !expression !== !template, "Give either an expression or a template.");

export const generatingPolicy = fields({
  matchConstraints: cel.matchResources.optional(),
  matchConditions: cel.matchConditions,
  variables,
  generate: cel.upTo(MOST_ITEMS, generation).min(1, "It is empty. Add an item."),
  auditAnnotations: cel.auditAnnotations,
  evaluation: fields({
    admission: cel.toggle,
    generateExisting: cel.toggle,
    synchronize: cel.toggle,
    orphanDownstreamOnPolicyDelete: cel.toggle,
    skipBackgroundRequests: z.boolean().optional(),
  }).optional(),
  useServerSideApply: z.boolean().optional(),
  webhookConfiguration: cel.webhookConfiguration,
});

export const deletingPolicy = fields({
  matchConstraints: z.preprocess(cel.withAnyOperation, cel.matchResources).optional(),
  conditions: cel.matchConditions,
  variables,
  schedule,
  deletionPropagationPolicy: propagationPolicy,
});
