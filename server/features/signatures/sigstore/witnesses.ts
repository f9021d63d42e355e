// What others say of a signature: that a log has it, and when it was made.
import { createHash, X509Certificate, type KeyObject } from "node:crypto";
import type { TransparencyLogEntry } from "@sigstore/bundle";
import { RFC3161Timestamp } from "@sigstore/core";
import { verifyTLogBody, verifyTLogInclusion } from "@sigstore/verify/dist/tlog/index.js";
import { fieldsOf, jsonIn, listOf, textOf, valueAt } from "../../../support/json.ts";
import { chainOf, isFor, parsed, TIME_STAMPING } from "./certificates.ts";
import type { Signature } from "./signature.ts";
import { derOf, servesAt, type Authority, type Log } from "./trust.ts";

const MOST_WITNESSES = 4;

/** Whether it runs to its end. */
export function holds(check: () => unknown): boolean {
  try {
    return check() !== false;
  } catch {
    return false;
  }
}

/** The entries that are about this signature and this signer, and that a trusted log has taken. */
export function loggedEntries(signature: Signature, signer: X509Certificate | KeyObject, logs: readonly Log[]) {
  return signature.logEntries
    .slice(0, MOST_WITNESSES)
    .filter((entry) => holds(() => isAbout(entry, signature) && isBy(entry, signer) && checkInclusion(entry, logs)));
}

/** Only the log's promise covers the time. A proof of inclusion does not. */
export const timesOf = (entries: readonly TransparencyLogEntry[]) =>
  entries.filter((entry) => entry.inclusionPromise).map((entry) => new Date(Number(entry.integratedTime) * 1000));

function checkInclusion(entry: TransparencyLogEntry, logs: readonly Log[]): void {
  // The library takes a checkpoint's signer for a regular expression, and looks for it in the log's URL. The key decides.
  const checkpoint = entry.inclusionProof?.checkpoint;
  const envelope = checkpoint?.envelope.replace(/^\u2014 \S+ /gm, "\u2014 log ") ?? "";
  if (envelope.split("\u2014").length !== envelope.split("\u2014 log ").length)
    throw new Error("a malformed checkpoint");
  const inclusionProof = entry.inclusionProof && { ...entry.inclusionProof, checkpoint: { envelope } };
  verifyTLogInclusion(
    { ...entry, inclusionProof },
    logs.map((log) => ({ ...log, baseURL: "log" })),
  );
}

function isAbout(entry: TransparencyLogEntry, { payload, signed, signature }: Signature): boolean {
  const { kind, version } = entry.kindVersion;
  const digest = createHash("sha256")
    .update(kind === "hashedrekord" ? signed : payload)
    .digest();
  // cosign 1 and 2 logged attestations in this form, which the library does not know.
  if (kind === "intoto" && version === "0.0.1") {
    return (
      valueAt(jsonIn(entry.canonicalizedBody), ["spec", "content", "payloadHash", "value"]) === digest.toString("hex")
    );
  }
  verifyTLogBody(entry, {
    signature,
    compareSignature: (logged) => logged.equals(signature),
    compareDigest: (logged) => logged.equals(digest),
    verifySignature: () => false,
  });
  return true;
}

function isBy(entry: TransparencyLogEntry, signer: X509Certificate | KeyObject): boolean {
  const spec = jsonIn(entry.canonicalizedBody)["spec"];
  const at = (path: string, from = spec) => valueAt(from, path.split("."));
  const first = (path: string) => fieldsOf(listOf(at(path))[0]);
  const verifier = at("hashedRekordV002.signature.verifier") ?? first("dsseV002.signatures")["verifier"];
  const logged =
    at("signature.publicKey.content") ??
    first("signatures")["verifier"] ??
    first("content.envelope.signatures")["publicKey"] ??
    at("publicKey") ??
    at("x509Certificate.rawBytes", verifier ?? {}) ??
    at("publicKey.rawBytes", verifier ?? {});
  const bytes = Buffer.from(textOf(logged) ?? "", "base64");
  if (signer instanceof X509Certificate) return new X509Certificate(bytes).raw.equals(signer.raw);
  const wanted = derOf(signer);
  const isCertificate = holds(() => derOf(new X509Certificate(bytes).publicKey).equals(wanted));
  return isCertificate || bytes.equals(wanted) || derOf(bytes.toString()).equals(wanted);
}

/** The times that a trusted authority has stamped on the signature. */
export function stampedTimes({ timestamps }: Signature, timestampers: readonly Authority[]): Date[] {
  return timestamps.slice(0, MOST_WITNESSES).flatMap(({ token, of }) => {
    const stamp = () => RFC3161Timestamp.parse(Buffer.from(token));
    return timestampers.some((one) => holds(() => checkStamp(stamp(), of, one))) ? stamp().signingTime : [];
  });
}

function checkStamp(stamp: RFC3161Timestamp, stamped: Buffer, authority: Authority): boolean {
  const { certificates } = authority;
  const leaf = certificates.find((one) => !one.ca && parsed(one).serialNumber.equals(stamp.signerSerialNumber));
  if (!leaf || !isFor(TIME_STAMPING, leaf) || !servesAt(authority, stamp.signingTime)) return false;
  stamp.verify(stamped, leaf.publicKey);
  return chainOf([leaf], certificates, stamp.signingTime) !== undefined;
}
