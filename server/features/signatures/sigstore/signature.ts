// Both of cosign's formats, read into one shape. Nothing in it is verified yet.
import { X509Certificate } from "node:crypto";
import { bundleFromJSON, type TransparencyLogEntry } from "@sigstore/bundle";
import { dsse } from "@sigstore/core";
import { fieldsOf, jsonIn, listOf, textOf, type Fields } from "../../../support/json.ts";
import { certificatesIn } from "./pem.ts";

const IN_TOTO = "application/vnd.in-toto+json";

export interface Signature {
  isBundle?: true;
  payload: Buffer;
  /** Whether the payload is an in-toto statement, and not cosign's older claim. */
  isStatement: boolean;
  /** What the key signed. */
  signed: Buffer;
  signature: Buffer;
  /** The signer's, and then any that it says lead to a root. */
  certificates: X509Certificate[];
  logEntries: TransparencyLogEntry[];
  /** Each with what it stamps. */
  timestamps: { token: Buffer; of: Buffer }[];
}

const bytesOf = (base64: unknown) => Buffer.from(textOf(base64) ?? "", "base64");

/** A layer under the tag `.sig`. */
export function fromSignatureLayer(annotations: Fields, payload: Buffer): Signature {
  const signature = bytesOf(annotations["dev.cosignproject.cosign/signature"]);
  return { payload, isStatement: false, signed: payload, signature, ...materialIn(annotations, signature) };
}

/** A layer under the tag `.att`. */
export function fromAttestationLayer(annotations: Fields, envelope: Buffer): Signature {
  const { payloadType, payload, signatures } = jsonIn(envelope);
  const signature = bytesOf(fieldsOf(listOf(signatures)[0])["sig"]);
  return { ...statementOf(payloadType, bytesOf(payload)), signature, ...materialIn(annotations, envelope) };
}

export function fromBundle(json: Buffer): Signature {
  const { content, verificationMaterial: material } = bundleFromJSON(jsonIn(json));
  if (content.$case !== "dsseEnvelope") throw new Error("it holds no statement");
  const { payloadType, payload, signatures } = content.dsseEnvelope;
  const signature = signatures[0]?.sig ?? Buffer.alloc(0);
  const signer = material.content;
  const chain = signer.$case === "x509CertificateChain" ? signer.x509CertificateChain.certificates.slice(0, 1) : [];
  const certificates = signer.$case === "certificate" ? [signer.certificate] : chain;
  const stamps = material.timestampVerificationData?.rfc3161Timestamps ?? [];
  return {
    isBundle: true,
    ...statementOf(payloadType, payload),
    signature,
    certificates: certificates.map(({ rawBytes }) => new X509Certificate(rawBytes)),
    logEntries: material.tlogEntries,
    timestamps: stamps.map(({ signedTimestamp }) => ({ token: signedTimestamp, of: signature })),
  };
}

function statementOf(type: unknown, payload: Buffer) {
  if (type !== IN_TOTO) throw new Error("it holds no in-toto statement");
  return { payload, isStatement: true, signed: dsse.preAuthEncoding(type, payload) };
}

function materialIn(annotations: Fields, stamped: Buffer) {
  const read = (name: string) => textOf(annotations[`dev.sigstore.cosign/${name}`]) ?? "";
  const [own] = certificatesIn(read("certificate"));
  const token = bytesOf(jsonIn(read("rfc3161timestamp"))["SignedRFC3161Timestamp"]);
  return {
    certificates: own ? [own, ...certificatesIn(read("chain"))] : [],
    logEntries: read("bundle") ? [logEntryOf(jsonIn(read("bundle")))] : [],
    timestamps: token.length > 0 ? [{ token, of: stamped }] : [],
  };
}

function logEntryOf({ SignedEntryTimestamp: promise, Payload: entry }: Fields): TransparencyLogEntry {
  const { body, integratedTime, logIndex, logID } = fieldsOf(entry);
  const { kind, apiVersion } = jsonIn(bytesOf(body));
  return {
    logIndex: String(logIndex),
    logId: { keyId: Buffer.from(textOf(logID) ?? "", "hex") },
    kindVersion: { kind: String(kind), version: String(apiVersion) },
    integratedTime: String(integratedTime),
    inclusionPromise: { signedEntryTimestamp: bytesOf(promise) },
    inclusionProof: undefined,
    canonicalizedBody: bytesOf(body),
  };
}
