// An ImageValidatingPolicy's validations, with its attestors at hand, and then `required`.
import type { Call } from "../../../policies/cel/call.ts";
import type { Expressions } from "../../../policies/cel/expressions.ts";
import { compileValidations } from "../../../policies/cel/validations.ts";
import type { Judgement, LanguageOptions } from "../../../policies/policy.ts";
import { firstFault, quorum } from "../../quorum.ts";
import { accessOf, CHECK_COST, noteImages } from "../fields.ts";
import { imagesIn } from "../judge.ts";
import { compileAttestor, type Signer } from "./attestors.ts";
import type { FoundImages } from "./images.ts";
import { AttestorValue, checksOfCalls, type Checks } from "./library.ts";
import type { Spec } from "./schema.ts";

export const unmet = (message: string): Judgement => ({
  result: "fail",
  findings: [{ code: "validation-configurations", message }],
});

export function compileChecks(spec: Spec, expressions: Expressions, options: LanguageOptions) {
  const repositories = spec.attestors.map(({ cosign }) => cosign.source?.repository);
  const access = accessOf(spec.credentials, [...spec.matchImageReferences.map(({ glob }) => glob), ...repositories]);
  noteImages(access.secrets ?? [], ["spec", "credentials"], expressions.reads, options);
  const attestors = spec.attestors.map(({ name, cosign }, index) => {
    const path = ["spec", "attestors", index, "cosign"];
    const { written, signerIn } = compileAttestor(cosign, path, expressions, access);
    const secrets = [written.access.secrets ?? [], written.attestor.keySecret ?? []].flat();
    noteImages(secrets, path, expressions.reads, options);
    return { name, signerIn };
  });
  const validate = compileValidations(spec, expressions, { stopsAtFirst: true });
  const types = new Map(spec.attestations.map(({ name, intoto }) => [name, intoto.type]));
  const attestations = Object.fromEntries(spec.attestations.map(({ name }) => [name, name]));
  const readsSignatures = JSON.stringify([spec.variables, spec.validations]).includes("verifyImageSignatures");

  async function check(call: Call, { lists, covered, covers }: FoundImages) {
    call.set({ images: lists, attestations });
    const values = [];
    for (const { name, signerIn } of attestors) {
      const [signer] = await Promise.allSettled([signerIn(call)]);
      values.push(new AttestorValue(name, signer));
    }
    call.set({ attestors: Object.fromEntries(values.map((value) => [value.name, value])) });
    const checks: Checks = { access, types, covers, verified: new Set(), causes: new Map(), statements: new Map() };
    checksOfCalls.set(call, checks);

    const signers = values.flatMap(({ signer }) => (signer.status === "fulfilled" ? signer.value : []));
    // An expression asks about one image after another, so the registries are set to work on all of them first.
    if (readsSignatures && covered.size > 1) {
      void Promise.allSettled([...covered].flatMap((image) => signers.map((one) => causeOf(image, one, call))));
    }
    const judgement = await validate(call);
    if (judgement.result === "fail")
      return { judgement: withCauses(judgement, checks), isUnverified: checks.causes.size > 0 };

    // For an image that no validation has verified, any attestor's signature or attestation will do.
    const isRequired = spec.validationConfigurations.required && signers.length > 0;
    const unchecked = isRequired ? [...covered].filter((image) => !checks.verified.has(image)) : [];
    const fault = await firstFault(
      unchecked.map(async (image) => {
        const causes = signers.flatMap((one) =>
          [undefined, ...types.values()].map((type) => causeOf(image, one, call, type)),
        );
        const cause = await quorum(1, causes);
        return cause && `unverified image ${image}: ${cause}`;
      }),
    );
    return { judgement: fault ? unmet(fault) : judgement, isUnverified: fault !== undefined };
  }
  return { access, check };
}

async function causeOf(image: string, { attestor, access }: Signer, call: Call, type?: string) {
  call.meter.charge(CHECK_COST);
  return (await imagesIn(call.world).verify(image, attestor, access, type)).cause;
}

/** The policy's own message seldom says which image failed, or why. */
function withCauses(judgement: Judgement & { result: "fail" }, { causes }: Checks): Judgement {
  const said = [...causes].slice(0, 3).map(([image, cause]) => ` (${image}: ${cause})`);
  return {
    ...judgement,
    findings: judgement.findings.map((one) => ({ ...one, message: one.message + said.join("") })),
  };
}
