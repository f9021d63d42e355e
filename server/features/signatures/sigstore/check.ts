// Whether one signature counts. It is pure, but for the clock.
import { verify, type KeyObject, type X509Certificate } from "node:crypto";
import { verifySCTs } from "@sigstore/verify/dist/key/sct.js";
import { fieldsOf, jsonIn, listOf, valueAt, type Fields } from "../../../support/json.ts";
import { chainOf, CODE_SIGNING, isFor, isValidAt, parsed } from "./certificates.ts";
import { identityFault } from "./identity.ts";
import type { Signature } from "./signature.ts";
import { servesAt, type Trust } from "./trust.ts";
import { holds, loggedEntries, stampedTimes, timesOf } from "./witnesses.ts";

export const NOT_THIS_KEY = "it was made with another key, or what it signs was changed";

/** Why it does not count for the image with this digest, if it does not. */
export function faultOf(signature: Signature, digest: string, trust: Trust): string | undefined {
  const { attestor } = trust;
  const certificates = trust.key ? [] : trust.certificate ? [trust.certificate] : signature.certificates;
  const [certificate] = certificates;
  const key = trust.key ?? certificate?.publicKey;
  if (!key) return "it was made with a key, and has no certificate";
  if (!isSignedWith(key, signature, attestor.hash))
    return certificate && !trust.certificate ? "what it signs was changed" : NOT_THIS_KEY;

  const claim = claimAbout(digest, signature);
  if (!claim) return "it is for another image";
  const unmet = Object.entries(attestor.annotations ?? {}).find(([name, value]) => claim[name] !== value);
  if (unmet) return `it lacks the annotation ${unmet.join("=")}`;

  const entries = attestor.ignoreLog
    ? []
    : loggedEntries(signature, trust.certificate ? key : (certificate ?? key), trust.logs);
  if (!attestor.ignoreLog && entries.length === 0) return "no trusted transparency log is proved to have it";
  const stamps = stampedTimes(signature, trust.timestampers);
  const needsStamp = attestor.tsaChain && (signature.isBundle || signature.timestamps.length > 0);
  if (needsStamp && stamps.length === 0) return "it has no timestamp of the trusted authority";

  // A certificate with no roots stands for its key.
  if (!certificate || (trust.certificate && !attestor.roots)) return undefined;
  const times = [...timesOf(entries), ...stamps];
  return certificateFault(certificates, times, trust) ?? identityFault(certificate, attestor);
}

const HASH_OF_CURVE: Record<string, string> = { secp384r1: "sha384", secp521r1: "sha512" };

/** Bundles take the hash that suits the curve, and the older format takes SHA-256 unless it is told otherwise. */
function isSignedWith(key: KeyObject, { signed, signature }: Signature, hash = "sha256"): boolean {
  const ofCurve = HASH_OF_CURVE[key.asymmetricKeyDetails?.namedCurve ?? ""] ?? hash;
  const hashes = key.asymmetricKeyType === "ed25519" ? [undefined] : [...new Set([hash, ofCurve])];
  return hashes.some((one) => holds(() => verify(one, signed, key, signature)));
}

/** The annotations that the payload gives the image. Undefined if it is not about that image. */
function claimAbout(digest: string, { payload, isStatement }: Signature): Fields | undefined {
  const claim = jsonIn(payload);
  if (!isStatement) {
    const isAbout = valueAt(claim, ["critical", "image", "docker-manifest-digest"]) === digest;
    return isAbout ? fieldsOf(claim["optional"]) : undefined;
  }
  const hex = digest.replace("sha256:", "");
  const subject = listOf(claim["subject"]).find((one) => valueAt(one, ["digest", "sha256"]) === hex);
  return subject ? fieldsOf(valueAt(subject, ["annotations"])) : undefined;
}

/** Where nobody vouches for the time of signing, the certificate must be valid now. */
function certificateFault(certificates: X509Certificate[], vouched: Date[], trust: Trust): string | undefined {
  const [leaf] = certificates as [X509Certificate];
  if (!isFor(CODE_SIGNING, leaf)) return "its certificate is not for signing code";
  for (const time of vouched.length > 0 ? vouched : [new Date()]) {
    if (!isValidAt(leaf, time)) return `its certificate had expired, or was not yet valid, at ${time.toISOString()}`;
    const trusted = trust.authorities.filter((one) => servesAt(one, time)).flatMap((one) => one.certificates);
    const [, issuer] = chainOf(certificates, trusted, time) ?? [];
    if (!issuer) return "its certificate is not from a trusted authority";
    const isLogged = () => verifySCTs(parsed(leaf), parsed(issuer), trust.ctlogs).length > 0;
    if (!trust.attestor.ignoreSct && !holds(isLogged)) return "no trusted certificate log has its certificate";
  }
  return undefined;
}
