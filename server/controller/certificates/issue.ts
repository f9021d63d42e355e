import { randomUUID, X509Certificate } from "node:crypto";
import { generate } from "selfsigned";
import { expiryOf, startOf, type Certificate } from "../../certificates/x509.ts";
import { MINUTE, SECOND } from "../../support/time.ts";

export interface KeyPair {
  certificate: Certificate;
  key: string;
}

/** An API server whose clock is behind ours refuses a certificate that starts now. Kerberos allows the same skew. */
const BACKDATING = 5 * MINUTE;

// Without an algorithm selfsigned signs with SHA-1, which the API server refuses.
const KEY = { keyType: "ec", curve: "P-256", algorithm: "sha256" } as const;

export async function issueAuthority(now: number, lifetime: number): Promise<KeyPair> {
  // selfsigned writes no key identifiers, so Node can tell two CAs in a bundle apart only by their subjects.
  const issued = await generate([{ name: "commonName", value: `gatehouse-ca-${randomUUID()}` }], {
    ...KEY,
    ...validity(now, lifetime),
    extensions: [
      { name: "basicConstraints", cA: true, pathLenConstraint: 0, critical: true },
      { name: "keyUsage", keyCertSign: true, critical: true },
    ],
  });
  return { certificate: new X509Certificate(issued.cert), key: issued.private };
}

export async function issueLeaf(
  authority: KeyPair,
  serverName: string,
  now: number,
  lifetime: number,
): Promise<KeyPair> {
  const issued = await generate([{ name: "commonName", value: serverName }], {
    ...KEY,
    ...validity(now, lifetime, expiryOf(authority.certificate)),
    ca: { cert: authority.certificate.toString(), key: authority.key },
    extensions: [
      { name: "basicConstraints", cA: false, critical: true },
      { name: "keyUsage", digitalSignature: true, critical: true },
      { name: "extKeyUsage", serverAuth: true },
      { name: "subjectAltName", altNames: [{ type: 2, value: serverName }] },
    ],
  });
  return { certificate: new X509Certificate(issued.cert), key: issued.private };
}

/** Two thirds through its life, as cert-manager does, or through the configured lifetime if that is now shorter. */
export function renewalTime(certificate: Certificate, lifetime: number): number {
  const issuedAt = startOf(certificate) + BACKDATING;
  return issuedAt + (2 / 3) * Math.min(expiryOf(certificate) - issuedAt, lifetime);
}

function validity(now: number, lifetime: number, limit = Infinity) {
  // X.509 counts whole seconds. Rounding down would make a very short-lived certificate due as soon as it is issued.
  const issuedAt = Math.ceil(now / SECOND) * SECOND;
  return {
    notBeforeDate: new Date(issuedAt - BACKDATING),
    notAfterDate: new Date(Math.min(issuedAt + lifetime, limit)),
  };
}
