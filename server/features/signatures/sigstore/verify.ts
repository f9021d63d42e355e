// Finds what is attached to an image, and which of it counts.
import { setImmediate } from "node:timers/promises";
import { MIB } from "../../../support/bytes.ts";
import { memoized } from "../../../support/collections.ts";
import { messageOf } from "../../../support/errors.ts";
import { fieldsOf, jsonIn, listOf, textOf, type Fields } from "../../../support/json.ts";
import { truncate } from "../../../support/text.ts";
import type { Verdict } from "../attestor.ts";
import { Rejected, Unreachable } from "../errors.ts";
import type { Repository } from "../registry/repository.ts";
import { faultOf, NOT_THIS_KEY } from "./check.ts";
import { fromAttestationLayer, fromBundle, fromSignatureLayer, type Signature } from "./signature.ts";
import type { Trust } from "./trust.ts";

const BUNDLE = "application/vnd.dev.sigstore.bundle";
const SIGNATURE_ARTIFACT = "application/vnd.dev.cosign.artifact.sig.v1+json";
/** Older tools list a referrer under the type of its config, which says nothing. */
const UNTOLD = ["", "application/vnd.oci.empty.v1+json", "application/vnd.oci.image.config.v1+json"];
const SIGNING = "https://sigstore.dev/cosign/sign/v1";

/** As many as cosign reads. */
const MOST_SIGNATURES = 100;
/** As much as Kyverno reads. */
const LARGEST_ATTESTATION = 10 * MIB;

interface Candidate {
  /** What the registry says it is, which only saves reading it. */
  type?: string;
  /** Undefined if it turns out to be something else. */
  read(): Promise<Signature | undefined>;
}

export async function verifyImage(from: Repository, digest: string, trust: Trust, type?: string): Promise<Verdict> {
  const onlyType = type ?? (trust.attestor.ignoreAttestations ? SIGNING : undefined);
  const candidates = (await candidatesFor(from, digest, trust, type !== undefined))
    .filter((one) => !one.type || !onlyType || one.type === onlyType)
    .toSorted(
      (a, b) => Number(a.type !== undefined && a.type !== SIGNING) - Number(b.type !== undefined && b.type !== SIGNING),
    )
    .slice(0, MOST_SIGNATURES);

  const statements: Fields[] = [];
  const faults: string[] = [];
  let rejection: Rejected | undefined;
  for (const candidate of candidates) {
    try {
      const signature = await candidate.read();
      const statement = signature?.isStatement ? jsonIn(signature.payload) : undefined;
      if (!signature || (statement && onlyType && statement["predicateType"] !== onlyType)) continue;
      const fault = faultOf(signature, digest, trust);
      if (fault) faults.push(fault);
      else if (type && statement) statements.push(statement);
      else return { statements: [] };
    } catch (error) {
      // Leaving out one that could not be fetched might hide the attestation that fails a condition.
      if (error instanceof Unreachable) throw error;
      if (error instanceof Rejected) rejection ??= error;
      else faults.push(`it cannot be read: ${truncate(messageOf(error), 100)}`);
    }
    await setImmediate();
  }
  if (statements.length > 0) return { statements };
  // Throw, since a verdict of "unsigned" would end the trust in a signature that the registry only withheld.
  if (rejection) throw rejection;
  const what = type ? `attestation of type ${type}` : "signature";
  const fault = faults.find((one) => one !== NOT_THIS_KEY) ?? faults[0];
  return { cause: fault ? `its ${what} does not count: ${fault}` : `it has no ${what}` };
}

async function candidatesFor(from: Repository, digest: string, trust: Trust, wantsAttestations: boolean) {
  const tag = `${trust.attestor.tagPrefix ?? ""}${digest.replace(":", "-")}.${wantsAttestations ? "att" : "sig"}`;
  const [tagged, referrers] = await Promise.all([from.manifest(tag), from.referrers(digest)]);
  // An image's signatures mostly share one payload.
  const payloadOf = memoized((blob: unknown) => from.blob({ digest: blob }, MIB));

  async function readLayer(layer: Fields, isAttestation: boolean): Promise<Signature> {
    const annotations = fieldsOf(layer["annotations"]);
    if (isAttestation) return fromAttestationLayer(annotations, await from.blob(layer, LARGEST_ATTESTATION));
    return fromSignatureLayer(annotations, await payloadOf(layer["digest"]));
  }

  async function readReferrer(descriptor: Fields): Promise<Signature | undefined> {
    const [layer = {}] = layersOf(await from.child(descriptor));
    const mediaType = textOf(layer["mediaType"]) ?? "";
    if (mediaType.startsWith(BUNDLE)) return fromBundle(await from.blob(layer, LARGEST_ATTESTATION));
    return !wantsAttestations && mediaType.includes("simplesigning") ? readLayer(layer, false) : undefined;
  }

  const ofTag = layersOf(tagged?.manifest).map((layer): Candidate => ({
    type: wantsAttestations ? annotationOf(layer, "predicateType") : undefined,
    read: () => readLayer(layer, wantsAttestations),
  }));
  const attached = referrers.filter(({ artifactType }) => {
    const told = textOf(artifactType) ?? "";
    return told.startsWith(BUNDLE) || told === SIGNATURE_ARTIFACT || UNTOLD.includes(told);
  });
  const ofReferrers = attached.map((one): Candidate => ({
    type: annotationOf(one, "dev.sigstore.bundle.predicateType"),
    read: () => readReferrer(one),
  }));
  return [...ofTag, ...ofReferrers];
}

const layersOf = (manifest?: Fields) => listOf(manifest?.["layers"]).map(fieldsOf);

/** Only a URI, since older versions of cosign wrote a short name such as `spdx` there. */
function annotationOf({ annotations }: Fields, name: string): string | undefined {
  const text = textOf(fieldsOf(annotations)[name]);
  return text?.includes(":") ? text : undefined;
}
