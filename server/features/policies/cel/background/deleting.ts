// DeletingPolicy, and its namespaced twin.
import { parseFields } from "../../field-errors.ts";
import type { Language } from "../../policy.ts";
import { KYVERNO, NAMESPACED_KYVERNO } from "../environments.ts";
import { compileBackground, nothingOf } from "./rule.ts";
import { deletingPolicy } from "./schemas.ts";

export const compileDeletingPolicy: Language["compile"] = (object, options) => {
  const spec = parseFields(deletingPolicy, object["spec"], ["spec"], options.errors);
  if (!spec) return nothingOf(options);
  const { schedule, deletionPropagationPolicy: propagationPolicy, conditions } = spec;
  const written = {
    ...spec,
    matchConditions: conditions,
    conditionsAt: ["spec", "conditions"],
    judgesPayload: options.hasPayload,
  };
  return compileBackground(object, written, options.namespace ? NAMESPACED_KYVERNO : KYVERNO, options, ({ reads }) => ({
    background: { does: "delete", reads, schedule, propagationPolicy },
    run: async () => ({ result: "pass" }),
  }));
};
