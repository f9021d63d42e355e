import type { Variant } from "./overlay.ts";

export const PRODUCTION: Variant = { base: "overlays/production" };

export const WITH_RULES: Variant = {
  modules: ["examples/rules/required-labels.ts", "e2e/fixtures/faulty.ts"],
  resources: ["examples/rules/rbac.yaml"],
};
