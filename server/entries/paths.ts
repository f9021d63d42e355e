// The URL paths of entries. Whatever else a path says, it means "this phase and resource, under the current rules".
import { createHash } from "node:crypto";
import { resourceName, type Resource } from "../kube/object.ts";
import type { FailurePolicy, Phase } from "./entry.ts";
import { isWildcard } from "./wildcard.ts";

/** What stands for the resource in the path of the entry that takes every rule with a wildcard. */
export const WILDCARD = "wildcard";

export interface PathParts {
  /** One phase of one resource, such as `/validate/pods`. */
  target: string;
  /** It changes with the entry, so a probe's evidence shows that an API server has the new one. */
  digest?: string;
  /** Set if the entry takes only the rules with this policy, and another takes the rest. */
  policy?: FailurePolicy;
  /** Set if the entry is that rule's own. */
  rule?: string;
}

export function targetOf(rule: { phase: Phase; resource: Resource; subresource?: string }): string {
  const { phase, resource, subresource } = rule;
  if (isWildcard(rule)) return `/${phase}/${WILDCARD}`;
  return `/${[phase, resourceName(resource), subresource].filter(Boolean).join("/")}`;
}

export const phaseOfTarget = (target: string) => target.split("/")[1] as Phase;

export function formatPath({ target, digest, policy, rule }: PathParts): string {
  if (digest) return `/shared/${digest}${policy ? `-${policy.toLowerCase()}` : ""}${target}`;
  const [, phase, ...resource] = target.split("/");
  const segments = [phase, policy === "Ignore" && "fail-open", rule && `rules/${rule}`, ...resource];
  return `/${segments.filter(Boolean).join("/")}`;
}

const PATH = /^(?:\/shared\/([^/]+?)(-fail|-ignore)?)?\/(mutate|validate)(\/fail-open)?(?:\/rules\/([^/]+))?(\/.+)$/;

export function parsePath(path: string): PathParts | undefined {
  const [, digest, suffix, phase, failOpen, rule, resource] = PATH.exec(path) ?? [];
  const policy = suffix === "-ignore" || failOpen ? "Ignore" : suffix ? "Fail" : undefined;
  return phase ? { target: `/${phase}${resource}`, digest, policy, rule } : undefined;
}

export const digestOf = (value: unknown) =>
  createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 8);

/** The part of a path that stays the same from one rule set to the next. */
export const withoutDigest = (path: string) => path.replace(/^\/shared\/[^/]*/, "/shared");
