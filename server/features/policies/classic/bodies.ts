// Every kind of body, by the field that holds it. The first that a rule has is the one that runs.
import type { Path } from "../../../manifests/yaml.ts";
import { valueAt } from "../../../support/json.ts";
import { compileVerifyImages } from "../../signatures/policies/classic/verify-images.ts";
import { fieldError } from "../field-errors.ts";
import { compileAssert } from "./assert/body.ts";
import { compileGenerate } from "./background/generate.ts";
import { compileTargets } from "./background/targets.ts";
import type { Body, CompileBody, PolicyCompilation } from "./body.ts";
import { compileMutate } from "./mutate/body.ts";
import type { Rule } from "./schema.ts";
import { compileCel } from "./validate/cel.ts";
import { compileChecks } from "./validate/checks.ts";
import { compilePodSecurity } from "./validate/pod-security.ts";

/** A string in place of a compiler is the reason why that field is refused. */
const BODIES: Record<string, CompileBody | string> = {
  "validate.manifests": "verify signed manifests",
  "validate.podSecurity": compilePodSecurity,
  "validate.cel": compileCel,
  "validate.assert": compileAssert,
  "validate.deny": compileChecks,
  "validate.pattern": compileChecks,
  "validate.anyPattern": compileChecks,
  "validate.foreach": compileChecks,

  "mutate.targets": compileTargets,
  mutate: compileMutate,

  verifyImages: compileVerifyImages,

  generate: compileGenerate,
};

const SECTIONS = ["validate", "mutate", "verifyImages", "generate"] as const;

export function compileBodies(rule: Rule, at: Path, compilation: PolicyCompilation): Body[] {
  const refuse = (path: Path, cause: string, remedy: string): Body[] => {
    compilation.errors.push(fieldError([...at, ...path], cause, remedy));
    return [];
  };
  const [section, second] = SECTIONS.filter((name) => Object.keys(rule[name] ?? {}).length > 0);
  if (!section) return refuse([], "The rule does nothing.", `Give it one of ${SECTIONS.join(", ")}.`);
  if (second) return refuse([second], `The rule also has ${section}.`, "Make a rule of each.");

  const fields = Object.keys(BODIES).filter((field) => field.startsWith(section));
  const field = fields.find((one) => valueAt(rule, one.split(".")) !== undefined);
  const compile = field && BODIES[field];
  if (!compile) return refuse([section], "It checks nothing.", `Give it one of ${fields.join(", ")}.`);
  if (typeof compile === "string")
    return refuse(field.split("."), `Gatehouse does not ${compile}.`, "Remove the rule.");
  return compile(rule, at, compilation);
}
