// Every listed image is signed by a trusted key or identity, and runs by the digest that was verified.
import { isDeepStrictEqual } from "node:util";
import { definePodRule, type Pod, type RuleContext, type Violation } from "../../../api.ts";
import { groupBy } from "../../../support/collections.ts";
import { anyOf } from "../../library/shared/cel.ts";
import { everyImage, finalImagesOf, imagesOf, isPlaceholder, type ImageField } from "../../library/shared/image.ts";
import { BARE_POD } from "../../library/shared/probe.ts";
import { NotAsked } from "../errors.ts";
import { Images, type ImageReader } from "../images.ts";
import { firstFault, quorum } from "../quorum.ts";
import { signedImagesOptions, trustIn, type Options } from "./options.ts";
import { isCovered, isPlainlyOutside } from "./patterns.ts";

type Context = RuleContext<Pod, Options>;
type Fault = Pick<Violation, "code" | "message" | "remedy">;

const probe = {
  object: BARE_POD,
  options: {
    images: ["probe.invalid"],
    keys: [],
    keyless: [{ issuer: "https://probe.invalid", subject: "probe" }],
    attestations: [],
    requireLog: false,
    secrets: [],
  },
};

export const signedImages = definePodRule({
  name: "signed-images",
  optIn: true,
  codes: ["signature", "attestation", "unpinned"],
  ratchet: true,
  options: signedImagesOptions,

  validate(pod, context) {
    const { source } = context.state.of(Images);
    const { attestors } = trustIn(context.options);
    const isKnown = ({ reference }: ImageField) =>
      context.options.attestations.length === 0 && attestors.some((one) => source.isVerified?.(reference, one));
    const images = newImagesOf(pod, context).filter((image) => !isKnown(image));
    return images.length === 0 ? [] : violationsOf(images, source.readerFor(context), context);
  },

  skipIf({ options }) {
    const isOutside = isPlainlyOutside(options.images);
    return isOutside && everyImage(isOutside);
  },

  probe,
});

/** It decides nothing: the validator verifies whatever digest the Pod ends up with. */
export const pinSignedImages = definePodRule({
  name: signedImages.name,
  optIn: true,
  after: ["image-mirror"],
  updates: ["spec", "ephemeralcontainers"],
  options: signedImagesOptions,

  async mutate(pod, context) {
    if (context.mode !== "enforce") return;
    const reader = context.state.of(Images).source.readerFor(context);
    const tagged = newImagesOf(pod, context).filter(
      ({ reference }) => !reference.includes("@") && !isPlaceholder(reference),
    );
    const pin = async (image: ImageField) =>
      image.replace(`${image.reference}@${await reader.digestOf(image.reference, trustIn(context.options).access)}`);
    await Promise.allSettled(tagged.map(pin));
  },

  skipIf: ({ options }) => everyImage(anyOf('c.image.contains("@")', isPlainlyOutside(options.images) ?? "false")),

  probe,
});

/** An update that leaves an image where it is asks no registry, so an old Pod stays editable in any outage. */
function newImagesOf(pod: Pod, context: Context): ImageField[] {
  const { kind, options } = context;
  // The probe of a subresource is an update that changes nothing.
  const oldObject = options === probe.options ? undefined : context.oldObject;
  if (kind !== "Pod" && isDeepStrictEqual(pod, oldObject)) return [];
  const running = new Map(
    (kind === "Pod" && oldObject ? [...imagesOf(oldObject)] : []).map((one) => [one.field, one.reference]),
  );
  return [...finalImagesOf(pod, kind)].filter(
    ({ field, reference }) => running.get(field) !== reference && isCovered(reference, options.images),
  );
}

async function violationsOf(images: ImageField[], reader: ImageReader, context: Context): Promise<Violation[]> {
  const judge = async ([reference, fields]: [string, ImageField[]]) => {
    const fault = await faultOf(reference, reader, context).catch((error: unknown) => {
      if (!(error instanceof NotAsked)) throw error;
    });
    return fault ? fields.map(({ field }) => ({ ...fault, field, value: reference })) : [];
  };
  const results = await Promise.allSettled([...groupBy(images, ({ reference }) => reference)].map(judge));
  const violations = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
  // Under `onError: admit`, an image that cannot be reached must not carry an unsigned one in with it.
  const failure = results.find((result) => result.status === "rejected");
  if (failure && violations.length === 0) throw failure.reason;
  return violations.length > 0 && reader.lookAgain() ? violationsOf(images, reader, context) : violations;
}

async function faultOf(image: string, reader: ImageReader, context: Context): Promise<Fault | undefined> {
  const { attestors, access } = trustIn(context.options);
  const unsigned = await quorum(
    1,
    attestors.map(async (one) => (await reader.verify(image, one, access)).cause),
  );
  if (unsigned) {
    const remedy = "Use an image that a trusted key or identity has signed.";
    return { code: "signature", message: `${image} is not verified: ${unsigned}.`, remedy };
  }

  const unattested = await attestationFault(image, reader, context.options);
  if (unattested) {
    return { code: "attestation", message: `${image} is not verified: ${unattested}.`, remedy: "Attest the image." };
  }

  if (image.includes("@") || context.kind !== "Pod" || context.mode !== "enforce") return undefined;
  const message = `${image} was not pinned to a digest, so another image than the verified one could run.`;
  return { code: "unpinned", message, remedy: "Create the Pod again, or name the image by its digest." };
}

async function attestationFault(image: string, reader: ImageReader, options: Options): Promise<string | undefined> {
  const { attestors, access } = trustIn(options);
  const faults = options.attestations.map(({ type, condition }) =>
    quorum(
      1,
      attestors.map(async (attestor) => {
        const { cause, statements } = await reader.verify(image, attestor, access, type);
        if (!statements || !condition) return cause;
        const { unmet } = await import("./conditions.ts");
        const fault = statements.map((statement) => unmet(condition, statement)).find(Boolean);
        return fault && `its attestation of type ${type} ${fault}`;
      }),
    ),
  );
  return firstFault(faults);
}
