// The functions of an ImageValidatingPolicy.
import { Opaque, type Evaluation, type Library, type Value } from "../../../../cel/cel.ts";
import { fail, quoted } from "../../../../cel/errors.ts";
import { messageOf } from "../../../../support/errors.ts";
import type { Fields } from "../../../../support/json.ts";
import type { Call } from "../../../policies/cel/call.ts";
import type { Access } from "../../images.ts";
import { CHECK_COST } from "../fields.ts";
import { celImageData } from "../image-data.ts";
import { imagesIn } from "../judge.ts";
import type { Signer } from "./attestors.ts";

type This = Evaluation<Call>;

export class AttestorValue extends Opaque {
  readonly type = "kyverno.Attestor";
  readonly name: string;
  /** An attestor that could not be computed fails only the expressions that use it. */
  readonly signer: PromiseSettledResult<Signer>;

  constructor(name: string, signer: PromiseSettledResult<Signer>) {
    super();
    this.name = name;
    this.signer = signer;
  }
}

/** What the functions know of one call, and what they find out in it. */
export interface Checks {
  access: Access;
  /** By the attestation's name. */
  types: ReadonlyMap<string, string>;
  covers: (image: string) => boolean;
  /** The images for which a check has passed. */
  verified: Set<string>;
  /** By image, why a check has failed. */
  causes: Map<string, string>;
  /** By image and attestation. */
  statements: Map<string, Fields>;
}

export const checksOfCalls = new WeakMap<Call, Checks>();

const checksOf = ({ context }: This) => checksOfCalls.get(context) ?? fail("images can be checked only in validations");

function countSigners(evaluation: This, image: string, attestors: Value[], attestation?: string): Value {
  const checks = checksOf(evaluation);
  const type =
    attestation === undefined
      ? undefined
      : (checks.types.get(attestation) ?? fail(`there is no attestation ${quoted(attestation)}`));
  if (!checks.covers(image)) return 0;
  const given = attestors.map((one) => (one instanceof AttestorValue ? one : fail("expected a list of attestors")));
  const signers = given.map(({ signer }) =>
    signer.status === "fulfilled" ? signer.value : fail(messageOf(signer.reason)),
  );

  return evaluation.context.ask(["verify", image, type, given.map(({ name }) => name)], async (world) => {
    evaluation.charge(CHECK_COST * signers.length);
    const results = await Promise.allSettled(
      signers.map(({ attestor, access }) => imagesIn(world).verify(image, attestor, access, type)),
    );
    const verdicts = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
    const passed = verdicts.flatMap(({ statements }) => (statements ? [statements] : []));
    // With the registry gone, the attestor that is known to have signed must be enough.
    const failure = results.find((result) => result.status === "rejected");
    if (failure && passed.length === 0) throw failure.reason;

    const statement = passed[0]?.at(-1);
    if (statement) checks.statements.set(`${image} ${type}`, statement);
    if (passed.length > 0) checks.verified.add(image);
    else if (verdicts[0]?.cause) checks.causes.set(image, verdicts[0].cause);
    return passed.length;
  });
}

function extractPayload(this: This, image: string, attestation: string): Value {
  const { statements, types } = checksOf(this);
  const statement = statements.get(`${image} ${types.get(attestation)}`);
  return (
    (statement as Value) ?? fail(`the attestation ${quoted(attestation)} of ${quoted(image)} has not been verified`)
  );
}

export const imageChecks: Library<Call> = {
  name: "imageVerify",
  functions: {
    "verifyImageSignatures(string, list<dyn>) -> int"(this: This, image: string, attestors: Value[]) {
      return countSigners(this, image, attestors);
    },
    "verifyAttestationSignatures(string, string, list<dyn>) -> int"(
      this: This,
      image: string,
      name: string,
      attestors: Value[],
    ) {
      return countSigners(this, image, attestors, name);
    },
    "extractPayload(string, string) -> dyn": extractPayload,
    "getImageData(string) -> dyn"(this: This, image: string) {
      const { access } = checksOf(this);
      return this.context.ask(["getImageData", image], (world) => {
        this.charge(CHECK_COST);
        return (world.imageData?.(image) ?? celImageData(imagesIn(world), image, access)) as Value;
      });
    },
  },
};
