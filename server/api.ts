// What a rule is written with. The package exports all of it, and the library uses nothing else.
export type * as k8s from "@kubernetes/client-node";
export { z } from "zod";
export { defineRule } from "./rules/define.ts";
export { containers, definePodRule, type Pod, type PodKind } from "./rules/pod-rule.ts";
export type { Rule, RuleContext, Violation } from "./rules/rule.ts";
export { MOST_VIOLATIONS } from "./engine/violations.ts";
export { allOf, anyOf } from "./cel/compose.ts";
export { selects } from "./kube/selectors.ts";
export { kinds } from "./kube/kinds.ts";
export { resource, type KubeObject, type RawObject, type Resource } from "./kube/object.ts";
export { amountOf } from "./kube/quantity.ts";
