// Kyverno's ImageValidatingPolicy and its namespaced twin: a ValidatingPolicy with more functions, and a mutator that pins.
import type { AdmissionRequest } from "../../../../kube/admission-review.ts";
import type { RawObject } from "../../../../kube/object.ts";
import type { Call } from "../../../policies/cel/call.ts";
import type { Expressions } from "../../../policies/cel/expressions.ts";
import { compile, type Body, type Parsed } from "../../../policies/cel/kyverno.ts";
import { compileValidations } from "../../../policies/cel/validations.ts";
import { parseFields } from "../../../policies/field-errors.ts";
import type { Judgement, Language, LanguageOptions, PolicyRule } from "../../../policies/policy.ts";
import { firstFault, quorum } from "../../quorum.ts";
import { accessOf, noteImages } from "../fields.ts";
import { imagesIn } from "../judge.ts";
import { at, isLeftToItsPods, pin, unpinned } from "../pinning.ts";
import { compileAttestor, type Signer } from "./attestors.ts";
import { compileImages, containerImagesOf } from "./images.ts";
import { AttestorValue, checksOfCalls, imageChecks, type Checks } from "./library.ts";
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
  const parsedWith = (body: typeof validator): Parsed | undefined =>
    spec && { spec, extension, compileBody: (expressions) => body(spec, expressions, options) };
  const compiled = compile(object, "validate", parsedWith(validator), options);
  if (!spec || options.errors.length > 0 || !pins(spec)) return compiled;

  const { rules } = compile(object, "mutate", parsedWith(mutator), { ...options, errors: [] });
  return { ...compiled, rules: [...compiled.rules, ...rules.map(onlyPatching)] };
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
function onlyPatching(rule: PolicyRule): PolicyRule {
  const judge: PolicyRule["judge"] = async (request, world) => {
    const judgement = await rule.judge(request, world);
    return judgement.result === "pass" && judgement.patched ? judgement : { result: "unmatched" };
  };
  return { ...rule, judge };
}

const accessIn = ({ credentials, matchImageReferences, attestors }: Spec) =>
  accessOf(credentials, [
    ...matchImageReferences.map(({ glob }) => glob),
    ...attestors.map(({ cosign }) => cosign.source?.repository),
  ]);

/** The containers' tags that this write brings. Pinning another would restart its container. */
function newTagsOf(request: AdmissionRequest | undefined, covered: ReadonlySet<string>) {
  if (!request?.object || isLeftToItsPods(request)) return [];
  return containerImagesOf(request.object).filter(
    ({ image, path }) => covered.has(image) && !image.includes("@") && at(request.oldObject, path) !== image,
  );
}

function mutator(spec: Spec, expressions: Expressions): Body {
  const [imagesOf, access] = [compileImages(spec, expressions), accessIn(spec)];
  return {
    async run(call, object, _template, request) {
      const tagged = newTagsOf(request, (await imagesOf(call, object)).covered).map((one) => ({ ...one, access }));
      return tagged.length === 0 ? { result: "skip" } : pin(object, tagged, imagesIn(call.world));
    },
  };
}

function validator(spec: Spec, expressions: Expressions, options: LanguageOptions): Body {
  const [imagesOf, access] = [compileImages(spec, expressions), accessIn(spec)];
  const attestors = spec.attestors.map(({ name, cosign }, index) => {
    const path = ["spec", "attestors", index, "cosign"];
    const compiled = compileAttestor(cosign, path, expressions, access);
    const { attestor, access: own } = compiled.written;
    noteImages(
      [...(own.secrets ?? []), ...(attestor.keySecret ? [attestor.keySecret] : [])],
      path,
      expressions.reads,
      options,
    );
    return { name, ...compiled };
  });
  noteImages(access.secrets ?? [], ["spec", "credentials"], expressions.reads, options);
  const validate = compileValidations(spec, expressions, { stopsAtFirst: true });
  const types = new Map(spec.attestations.map(({ name, intoto }) => [name, intoto.type]));
  const attestations = Object.fromEntries(spec.attestations.map(({ name }) => [name, name]));
  const { mutateDigest, verifyDigest, required } = spec.validationConfigurations;
  const readsSignatures = JSON.stringify([spec.variables, spec.validations]).includes("verifyImageSignatures");

  /** For an image that no validation has verified: any attestor's signature or attestation will do. */
  async function requireVerified(image: string, signers: Signer[], call: Call): Promise<string | undefined> {
    const check = async ({ attestor, access: own }: Signer, type?: string) =>
      (await imagesIn(call.world).verify(image, attestor, own, type)).cause;
    const cause = await quorum(
      1,
      signers.flatMap((one) => [undefined, ...types.values()].map((type) => check(one, type))),
    );
    return cause && `unverified image ${image}: ${cause}`;
  }

  async function run(call: Call, object: RawObject, _: unknown, request?: AdmissionRequest): Promise<Judgement> {
    const { lists, covered, covers } = await imagesOf(call, object);
    call.set({ images: lists, attestations });
    const values = [];
    for (const { name, signerIn } of attestors)
      values.push(new AttestorValue(name, (await Promise.allSettled([signerIn(call)]))[0]));
    call.set({ attestors: Object.fromEntries(values.map((value) => [value.name, value])) });
    const checks: Checks = { access, types, covers, verified: new Set(), causes: new Map(), statements: new Map() };
    checksOfCalls.set(call, checks);

    // An expression asks about one image after another, so the registries are set to work on all of them first.
    const signers = values.flatMap(({ signer }) => (signer.status === "fulfilled" ? signer.value : []));
    for (const image of readsSignatures && covered.size > 1 ? covered : []) {
      call.meter.charge(100 * signers.length);
      for (const one of signers)
        imagesIn(call.world)
          .verify(image, one.attestor, one.access)
          .catch(() => {});
    }

    const judgement = await validate(call);
    if (judgement.result === "fail") return withCauses(judgement, checks);
    const unchecked = required && signers.length > 0 ? [...covered].filter((image) => !checks.verified.has(image)) : [];
    const [tagged] = mutateDigest
      ? (pins(spec) ? newTagsOf(request, covered) : []).map(({ image }) => image)
      : [...covered].filter((image) => verifyDigest && !image.includes("@"));
    const message =
      (await firstFault(unchecked.map((image) => requireVerified(image, signers, call)))) ??
      (tagged && unpinned(tagged));
    return message ? { result: "fail", findings: [{ code: "validation-configurations", message }] } : judgement;
  }
  return { run };
}

/** The policy's own message seldom says which image failed, or why. */
function withCauses(judgement: Judgement & { result: "fail" }, { causes }: Checks): Judgement {
  const said = [...causes].slice(0, 3).map(([image, cause]) => ` (${image}: ${cause})`);
  return {
    ...judgement,
    findings: judgement.findings.map((one) => ({ ...one, message: one.message + said.join("") })),
  };
}
