// Kyverno's ImageValidatingPolicy and its namespaced twin: a ValidatingPolicy with more functions, and a mutator that pins.
import type { AdmissionRequest } from "../../../../kube/admission-review.ts";
import type { Expressions } from "../../../policies/cel/expressions.ts";
import { compile, type Body, type Parsed } from "../../../policies/cel/kyverno.ts";
import { parseFields } from "../../../policies/field-errors.ts";
import type { Language, LanguageOptions, PolicyRule } from "../../../policies/policy.ts";
import { imagesIn } from "../judge.ts";
import { at, isLeftToItsPods, pin, unpinned } from "../pinning.ts";
import { compileChecks, unmet } from "./checks.ts";
import { compileImages, containerImagesOf } from "./images.ts";
import { imageChecks } from "./library.ts";
import { imageValidatingPolicy, type Spec } from "./schema.ts";

const extension: Parsed["extension"] = {
  libraries: [imageChecks],
  variables: {
    images: "map<string, list<string>>",
    attestors: "map<string, dyn>",
    attestations: "map<string, string>",
    ref: "string",
  },
};

export const compileImageValidatingPolicy: Language["compile"] = (object, options) => {
  const spec = parseFields(imageValidatingPolicy, object["spec"], ["spec"], options.errors);
  const inPhase = (phase: PolicyRule["phase"], own: LanguageOptions) => {
    const parsed: Parsed | undefined = spec && {
      spec,
      extension,
      compileBody: (expressions) => compileBody(spec, phase, expressions, own),
    };
    return compile(object, phase, parsed, own);
  };
  const compiled = inPhase("validate", options);
  if (!spec || options.errors.length > 0 || !pins(spec)) return compiled;
  return {
    ...compiled,
    rules: [...compiled.rules, ...inPhase("mutate", { ...options, errors: [] }).rules.map(quietly)],
  };
};

/** A policy that only audits or warns changes nothing. */
function pins({ validationConfigurations, validationActions = [], evaluation }: Spec): boolean {
  const denies = validationActions.length === 0 || validationActions.includes("Deny");
  return (
    validationConfigurations.mutateDigest &&
    denies &&
    evaluation?.mode !== "JSON" &&
    evaluation?.admission?.enabled !== false
  );
}

/** Whatever goes wrong in the mutator, the validator meets it too and reports it. */
function quietly(rule: PolicyRule): PolicyRule {
  const judge: PolicyRule["judge"] = async (request, world) => {
    const judgement = await rule.judge(request, world);
    return judgement.result === "error" || judgement.result === "skip" ? { result: "unmatched" } : judgement;
  };
  return { ...rule, judge };
}

/** The containers' tags that this write brings. Pinning another would restart its container. */
function newTagsOf(request: AdmissionRequest | undefined, covered: ReadonlySet<string>) {
  if (!request?.object || isLeftToItsPods(request)) return [];
  return containerImagesOf(request.object).filter(
    ({ image, path }) => covered.has(image) && !image.includes("@") && at(request.oldObject, path) !== image,
  );
}

function compileBody(spec: Spec, phase: PolicyRule["phase"], expressions: Expressions, options: LanguageOptions): Body {
  const imagesOf = compileImages(spec, expressions);
  const { access, check } = compileChecks(spec, expressions, options);
  const { mutateDigest, verifyDigest } = spec.validationConfigurations;

  const validate: Body["run"] = async (call, object, _template, request) => {
    const images = await imagesOf(call, object);
    const { judgement } = await check(call, images);
    const [tagged] = mutateDigest
      ? (pins(spec) ? newTagsOf(request, images.covered) : []).map(({ image }) => image)
      : [...images.covered].filter((image) => verifyDigest && !image.includes("@"));
    return tagged && judgement.result === "pass" ? unmet(unpinned(tagged)) : judgement;
  };

  /** It pins nothing that fails verification, since a match condition that names the tag might no longer hold. */
  const mutate: Body["run"] = async (call, object, _template, request) => {
    const images = await imagesOf(call, object);
    const tagged = newTagsOf(request, images.covered).map((one) => ({ ...one, access }));
    if (tagged.length === 0) return { result: "unmatched" };
    const { judgement, isUnverified } = await check(call, images);
    return isUnverified ? judgement : pin(object, tagged, imagesIn(call.world));
  };
  return { run: phase === "mutate" ? mutate : validate };
}
