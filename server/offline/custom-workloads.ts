// Pod rules reach the templates of the built-in workloads and the Config's. A report must not seem to cover any other.
import { z } from "zod";
import { isKind, type RawObject } from "../kube/object.ts";
import type { RuleSet } from "../ruleset/rule-set.ts";
import { valueAt } from "../support/json.ts";

/** A JobSet's template is six steps down, and a CRD's schema far more. */
const DEEPEST = 8;

/** Gives a warning for each Pod template in an object that the Pod rules, if there are any, do not reach. */
export function templateWarner({ rules }: RuleSet): (object: RawObject) => string[] {
  const podRules = rules.filter(({ templatePath }) => templatePath);
  return (object) => {
    if (podRules.length === 0 || podRules.some(({ resource }) => isKind(object, resource))) return [];
    return templatesIn(object, []).map(
      (field) =>
        `no rule looked at ${field} as a Pod. Its Pods are judged only when they are created. To judge it here, list its kind under workloads in the Config.`,
    );
  };
}

function templatesIn(value: unknown, path: (string | number)[]): string[] {
  if (typeof value !== "object" || value === null || path.length > DEEPEST) return [];
  if (path.length > 0 && Array.isArray(valueAt(value, ["spec", "containers"]))) return [z.core.toDotPath(path)];
  return Object.entries(value).flatMap(([key, child]) =>
    templatesIn(child, [...path, Array.isArray(value) ? Number(key) : key]),
  );
}
